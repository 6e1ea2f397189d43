import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks import labelled_sets
from benchmarks.harness import ROOT
from retrieval.engine import descriptors
from retrieval.engine.descriptors import group_texture, texture
from retrieval.engine.descriptors.projection import fit_projection, project
from retrieval.engine.picture import decode
from retrieval.engine.presets import PRESETS
from tests.requirements import real_data
from tests.retrieval.engine.descriptors.pictures import (
    PHOTOS,
    features,
    nearest,
    photo,
    polygon,
    similarities,
    stripes,
)

HISTOGRAMS = ["color", "rgb", "color-weighted", "color-sets"]
COLOUR = [*HISTOGRAMS, "color-layout"]
TEXTURE = ["texture", "group-texture", "shape-index", "gabor", "tamura"]
SHAPE = ["shape", "quadtree"]
ALL = COLOUR + TEXTURE + SHAPE
MIRROR, TURN = Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.ROTATE_90


def photos():
    return [photo(name) for name in PHOTOS]


def flat(colour, size=(32, 32)):
    return Image.new("RGB", size, colour)


def assert_unchanged(name, change, least):
    scores = similarities(name, photos(), [change(picture) for picture in photos()])
    assert scores.diagonal().min() >= least


@pytest.mark.parametrize("name", ALL)
def test_a_smaller_compressed_copy_finds_its_original(name):
    def copy(original):
        file = io.BytesIO()
        photo(original, (300, 200)).save(file, "JPEG", quality=75)
        return decode(file)

    originals = [photo(original, (450, 300)) for original in PHOTOS[:5]]
    assert nearest(name, originals, map(copy, PHOTOS[:5])) == list(range(5))


@pytest.mark.parametrize("name", TEXTURE + SHAPE)
def test_texture_and_shape_see_no_colour(name):
    assert np.array_equal(*features(name, [photo("coffee"), photo("coffee").convert("L").convert("RGB")]))


@pytest.mark.parametrize("name", HISTOGRAMS)
def test_colour_histograms_ignore_where_things_are(name):
    assert_unchanged(name, lambda picture: picture.transpose(TURN), 0.9999)
    assert_unchanged(name, lambda picture: Image.fromarray(np.roll(picture, 70, axis=1)), 0.95)


@pytest.mark.parametrize("name", COLOUR)
def test_colour_descriptors_tell_colours_apart(name):
    known = [flat(colour) for colour in [(210, 20, 20), (20, 210, 20), (20, 20, 210), (20, 20, 20)]]
    asked = [flat(colour) for colour in [(220, 25, 28), (25, 220, 28), (25, 28, 220), (10, 10, 10)]]
    assert nearest(name, known, asked) == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["color", "color-weighted"])
def test_like_colours_match_across_the_edge_of_a_bin(name):
    known = [flat("blue"), flat("green"), flat((222, 0, 6))]
    assert similarities(name, known, [flat((226, 6, 0))])[0, 2] > 0.5
    assert similarities("rgb", known, [flat((226, 6, 0))])[0, 2] < 0.1


def test_the_raw_rgb_histogram_is_numpys():
    pixels = np.asarray(photo("coffee")).reshape(-1, 3)
    counts, _ = np.histogramdd(pixels, 8, [(0, 256)] * 3)
    assert features("rgb", [photo("coffee")])[0] == pytest.approx(counts.ravel() / len(pixels))


def test_a_rough_painting_finds_its_photo_by_colour_layout():
    known = [*photos()[:4], *(picture.rotate(180) for picture in photos()[:4])]
    assert nearest("color-layout", known, [picture.resize((6, 4)) for picture in known]) == list(range(8))


@pytest.mark.parametrize("name", TEXTURE + SHAPE)
def test_a_little_more_light_changes_neither_texture_nor_shape(name):
    dim = [picture.point(lambda level: level * 3 // 4) for picture in photos()]
    brighter = [picture.point(lambda level: level + 30) for picture in dim]
    assert similarities(name, dim, brighter).diagonal().min() > 0.99


@pytest.mark.parametrize("name", TEXTURE)
def test_a_patch_of_a_material_finds_another_patch_of_it(name):
    materials = [photo(material, (384, 384)) for material in ("brick", "grass", "gravel")]
    left, right = ([whole.crop((x, 0, x + 192, 192)) for whole in materials] for x in (0, 192))
    assert nearest(name, left, right) == [0, 1, 2]


@pytest.mark.parametrize("name", ["texture", "gabor", "tamura"])
def test_stripes_are_told_apart_by_direction_and_width(name):
    kinds = [(0, 7), (90, 7), (45, 7), (0, 30), (90, 30)]
    asked = [stripes(degrees + 1, period * 1.05, contrast=90) for degrees, period in kinds]
    assert nearest(name, [stripes(*kind) for kind in kinds], asked) == list(range(5))


@pytest.mark.parametrize("name", ["texture", "group-texture", "shape-index"])
def test_a_mirror_image_has_the_same_texture(name):
    assert_unchanged(name, lambda picture: picture.transpose(MIRROR), 0.97)


@pytest.mark.parametrize("name", ["group-texture", "shape-index"])
def test_a_quarter_turn_changes_neither_symmetry_filters_nor_shape_index(name):
    assert_unchanged(name, lambda picture: picture.transpose(TURN), 0.97)


def test_the_symmetry_filters_are_an_orthonormal_basis_whose_parts_keep_their_length():
    bank, membership = group_texture.filters()
    assert bank.T @ bank == pytest.approx(np.eye(16), abs=1e-6)
    block = np.random.default_rng(0).random((4, 4))
    lengths = [np.square(moved.ravel() @ bank) @ membership for moved in (block, np.rot90(block), block.T)]
    assert np.ptp(lengths, axis=0).max() < 1e-5


def test_binary_patterns_follow_their_definition():
    rows = np.random.default_rng(0).integers(200, 256, (3, 50), dtype=np.uint8)
    expected = [
        [
            np.packbits(
                [int(rows[1 + y, centre + x]) - int(rows[1, centre]) > step for y, x in texture.RING]
            )[0]
            for centre in range(1, 49)
        ]
        for step in texture.STEPS
    ]
    assert texture.patterns(*rows).tolist() == expected


@pytest.mark.parametrize("name", SHAPE)
@pytest.mark.parametrize(
    "look", [{"centre": (70, 110)}, {"radius": 40}, {"radius": 80}, {"ink": "yellow", "paper": "navy"}]
)
def test_a_figure_is_recognised_wherever_it_stands_and_in_any_colours(name, look):
    corners = (3, 4, 5, 60)
    assert nearest(name, [polygon(n) for n in corners], [polygon(n, **look) for n in corners]) == [0, 1, 2, 3]


@pytest.mark.parametrize("name", SHAPE)
def test_a_negative_has_the_same_shape(name):
    assert_unchanged(name, ImageOps.invert, 0.95)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("count", [1, 2, 5, 20, 140])
def test_any_collection_however_small_or_odd_gives_usable_vectors(name, count):
    odd = [flat("black"), flat("white", (1, 1)), flat("grey", (192, 1)), photo("coffee", (2, 192))]
    known = features(name, [*odd, photo("coffee", (3, 3)), *photos()[:2]])
    descriptor = descriptors.get(name)
    for collection in (known * count)[:count], known[:1] * count:
        rows = descriptor.encode(known, descriptor.fit(collection))
        if descriptor.layout == "binary":
            assert rows.dtype == np.uint8 and rows.any(axis=1).all()
        else:
            assert rows.dtype == np.float32
            assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["color", "texture", "shape"])
def test_of_three_pictures_the_two_alike_are_closest(name):
    pictures = [photo("coffee"), photo("rocket"), photo("coffee", (192, 150))]
    first = similarities(name, pictures, pictures)[0]
    assert first[0] == pytest.approx(1) and first[0] > first[2] > first[1]


def test_the_projection_agrees_with_scikit_learn():
    from sklearn.decomposition import PCA

    rows = (np.random.default_rng(0).normal(size=(400, 100)) * 0.9 ** np.arange(100)).astype(np.float32)
    theirs = PCA(10, svd_solver="full").fit_transform(rows)
    theirs /= np.linalg.norm(theirs, axis=1, keepdims=True)
    ours = project(rows, fit_projection(rows, 10, 0))
    assert np.abs(ours @ ours.T - theirs @ theirs.T).max() < 0.01


def test_classic_loads_no_heavy_library():
    script = (
        "import sys; from retrieval.engine import descriptors, picture\n"
        "for name in 'color', 'texture', 'shape', 'dinov2', 'siglip': descriptors.get(name).missing()\n"
        "print({'scipy', 'sklearn', 'skimage', 'faiss', 'torch', 'pi_heif'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"


def test_presets_are_blends_of_registered_descriptors():
    for name, (weights, _) in PRESETS.items():
        assert name not in descriptors.names() and set(weights) <= set(descriptors.names())
        assert sum(weights.values()) == pytest.approx(1)


def test_the_classic_descriptors_reach_their_map_on_corel(monkeypatch, tmp_path):
    real_data("corel1k")
    monkeypatch.setattr(labelled_sets, "CACHE", tmp_path)
    for name, least in {"color": 0.55, "texture": 0.50, "shape": 0.37, "classic": 0.64}.items():
        scores = labelled_sets.similarities(
            "corel1k", PRESETS[name].weights if name in PRESETS else {name: 1}
        )
        assert labelled_sets.mean_average_precision(scores, labelled_sets.labels("corel1k")) >= least
