import pytest

from cbir_common.template_tags import percent, score


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0%"), (0.00004, "0.004%"), (0.002, "0.2%"), (0.0097, "1%"), (0.998, "99%"), (1, "100%")],
)
def test_a_share_is_rounded_neither_to_nothing_nor_to_all(share, shown):
    assert percent(share) == shown


def test_zero_has_no_sign():
    assert (score(-0.0004), score(-0.002)) == ("0.000", "-0.002")
