"""Pictures whose content is known, and a way to compare them under a descriptor."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from retrieval.engine import descriptors
from retrieval.engine.picture import shrink
from retrieval.engine.spaces import space_of

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "brick", "grass", "gravel", "camera", "coins", "page")


@cache
def photo(name, size=(192, 128)):
    return ImageOps.fit(Image.fromarray(getattr(data, name)()).convert("RGB"), size)


def stripes(degrees, period=8, contrast=100):
    y, x = np.mgrid[:192, :192]
    phase = (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))) * 2 * np.pi / period
    return Image.fromarray((128 + contrast * np.sin(phase)).astype(np.uint8)).convert("RGB")


def polygon(corners, centre=(96, 96), radius=60, ink="black", paper="white"):
    picture = Image.new("RGB", (768, 768), paper)
    ImageDraw.Draw(picture).regular_polygon((4 * centre[0], 4 * centre[1], 4 * radius), corners, fill=ink)
    return picture.reduce(4)


def features(name, pictures):
    extractor = descriptors.get(name).extractor
    return extractor.extract([shrink(picture, extractor.side) for picture in pictures])


def similarities(name, collection, queries):
    """Queries × collection, with the descriptor fitted to the collection."""
    descriptor = descriptors.get(name)
    known = features(name, collection)
    fitted = descriptor.fit(known)
    space = space_of(descriptor.encode(known, fitted))
    return space.similarities(descriptor.encode(features(name, queries), fitted))


def nearest(name, collection, queries):
    return similarities(name, collection, queries).argmax(axis=1).tolist()
