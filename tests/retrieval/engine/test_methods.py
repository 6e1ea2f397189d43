import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_common.errors import InputError
from retrieval.engine import descriptors
from retrieval.engine.methods import Part, parse
from retrieval.engine.presets import PRESETS


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("classic", "classic"),
        (" Texture : 1 + COLOR:4 ", "color:0.8+texture:0.2"),
        ("shape+color", "color+shape"),
        ("shape color", "color+shape"),
        ("color:5+shape:0", "color"),
        ("color+color+shape:2", "color+shape"),
        ("imported.mine:3+color", "color:0.25+imported.mine:0.75"),
    ],
)
def test_methods_that_rank_alike_are_spelled_alike(text, spelling):
    assert str(parse(text)) == spelling


def test_a_preset_written_out_is_known_by_its_name():
    weights = PRESETS["classic"].weights
    assert str(parse("+".join(f"{name}:{weight * 10}" for name, weight in weights.items()))) == "classic"


def test_a_preset_can_be_blended_with_a_descriptor():
    weights = parse("classic+rgb").weights
    assert weights["rgb"] == 0.5
    assert weights["color"] == pytest.approx(PRESETS["classic"].weights["color"] / 2, abs=1e-4)


def test_a_part_is_keyed_by_its_distance_and_tolerance():
    assert Part("rgb", 1, "jeffrey", 0.05).key == "rgb@jeffrey~0.05"


@given(st.dictionaries(st.sampled_from(descriptors.names()), st.floats(0.001, 1000), min_size=1))
def test_a_spelling_reads_back_as_the_same_method(weights):
    method = parse("+".join(f"{name}:{weight:.3f}" for name, weight in weights.items()))
    assert parse(str(method)).weights == pytest.approx(method.weights, abs=1e-4)
    assert str(parse(str(method))) == str(method)
    assert sum(method.weights.values()) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks a descriptor"),
        ("color+", "lacks a descriptor"),
        ("colour", "no descriptor “colour”. Choose from: classic"),
        ("color:-1", "from 0 upwards"),
        ("color:nan", "from 0 upwards"),
        ("color:0,6", "such as 0.4, not “0,6”"),
        ("color:0", "above 0"),
        ("color/magic", "no re-ranking “magic”"),
        ("color+" * 100, "at most 400"),
    ],
)
def test_a_bad_method_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)
