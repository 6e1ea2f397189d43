import numpy as np
import pytest
from pycocotools import mask as peer_masks
from skimage import draw

from judging.evaluation.regions import agreement, grabcut, library, masks, measurement, semantic, suppression
from judging.evaluation.regions.data import Picture, Regions
from judging.evaluation.regions.protocol import Protocol
from tests.judging.evaluation.regions.scenes import CATALOGUE, box, compare, painted


@pytest.mark.parametrize("seed", range(8))
def test_run_lengths_from_a_window_equal_those_of_the_whole_picture(seed):
    random = np.random.default_rng(seed)
    left, top = random.integers(0, 2, 2) * 3
    whole = np.zeros((9, 7), bool)
    whole[top:, left:] = random.random((9 - top, 7 - left)) < 0.7
    ours = masks.encode(whole[top:, left:], left, top, Picture(1, "a", 7, 9))
    assert ours["counts"].encode() == peer_masks.encode(np.asfortranarray(whole, np.uint8))["counts"]


def test_a_suppressed_detection_suppresses_nothing_and_classes_keep_apart():
    chain = [box(30 * n, 0, 30 * n + 100, 100, score=1 - n / 10) for n in range(3)]
    found = Regions.of([*chain, box(0, 0, 100, 100, category=1, score=0.1)])
    kept = suppression.survivors(CATALOGUE, found, False, [0.2, 0.5, 0.6])
    assert kept.astype(int).tolist() == [[1, 0, 0, 1], [1, 0, 1, 1], [1, 1, 1, 1]]


def test_suppression_trades_duplicates_against_missed_neighbours():
    truth = [box(0, 0, 100, 100), box(45, 0, 145, 100)]
    found = [box(0, 0, 100, 100), box(45, 0, 145, 100, score=0.8), box(5, 0, 105, 100, score=0.7)]
    effects = suppression.effects(compare(truth, found), [0.3, 0.6, 1])
    assert [effect[1:] for effect in effects] == [(2, 0, 1), (1, 0, 0), (0, 1, 0)]


def test_semantic_iou_merges_instances_and_skips_void():
    truth = [box(0, 0, 10, 10), box(5, 0, 20, 10), box(30, 0, 40, 10, category=1, difficult=True)]
    ious = semantic.class_iou(CATALOGUE, Regions.of(truth), Regions.of([box(10, 0, 40, 10)]))
    assert ious == pytest.approx([100 / 300, np.nan], nan_ok=True)


def test_a_diagonal_crack_covers_a_tenth_of_its_box_in_real_units():
    amount = measurement.Amount()
    amount.add(painted(np.eye(10, dtype=bool)), Picture(1, "a", 400, 300, scale=0.5, unit="mm"))
    assert (amount.count, amount.mask_area, amount.box_area) == (1, 2.5, 25)
    assert amount.mask_length == pytest.approx(amount.box_length, rel=0.05)


@pytest.mark.parametrize("degrees", [0, 22, 45, 80])
def test_the_length_of_a_bar_does_not_depend_on_its_angle(degrees):
    turn = np.radians(degrees)
    rows, columns = np.mgrid[-120:120, -120:120] + 0.5
    along, across = columns * np.cos(turn) + rows * np.sin(turn), rows * np.cos(turn) - columns * np.sin(turn)
    assert measurement.length((abs(along) < 100) & (abs(across) < 3)) == pytest.approx(200, rel=0.02)


def test_the_length_of_an_arc_follows_its_curve():
    rows, columns = np.mgrid[0:110, -110:110]
    assert measurement.length(abs(np.hypot(rows, columns) - 100) < 2) == pytest.approx(100 * np.pi, rel=0.02)
    assert measurement.length(np.zeros((0, 0), bool)) == 0


def test_agreement_pairs_regions_one_to_one_whoever_comes_first():
    first = Regions.of([box(0, 0, 10, 10), box(50, 50, 60, 60)])
    second = Regions.of([box(2, 0, 12, 10), box(0, 0, 10, 10, category=1)])
    (found,) = agreement.by_image(CATALOGUE, first, second, Protocol()).values()
    assert (found.share, found.mean_iou) == (0.5, pytest.approx(2 / 3))
    assert agreement.by_image(CATALOGUE, second, first, Protocol()) == {0: found}


@pytest.mark.parametrize("around", [(290, 190, 420, 420), (0, 0, 900, 700)])
def test_grabcut_finds_a_disc_in_a_box(around):
    pixels = np.random.default_rng(0).integers(20, 70, (700, 900, 3), np.uint8)
    disc = np.zeros((700, 900), bool)
    disc[draw.disk((400, 500), 190)] = True
    pixels[disc, 0] += 150
    found = library.decode(grabcut.propose(pixels, around))
    assert (found & disc).sum() / (found | disc).sum() > 0.97
    assert grabcut.propose(pixels, (5, 5, 1, 1)) is None


def test_grabcut_leaves_the_middle_of_a_ring_empty():
    rows, columns = np.mgrid[-100:100, -100:100]
    ring = abs(np.hypot(rows, columns) - 60) < 12
    pixels = np.where(ring[..., None], [200, 30, 30], [220, 220, 220]).astype(np.uint8)
    assert (library.decode(grabcut.propose(pixels, (25, 25, 150, 150))) == ring).all()
