import pytest
from PIL import Image
from skimage import data

from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.picture import shrink


@pytest.fixture(scope="package")
def photos():
    sources = data.astronaut, data.coffee, data.chelsea, data.camera, data.coins, data.rocket
    return [shrink(Image.fromarray(source()).convert("RGB"), 200) for source in sources]


@pytest.fixture(scope="package")
def keypoints(photos):
    return SIFT.extract(photos)
