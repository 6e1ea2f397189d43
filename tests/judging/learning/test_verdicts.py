from judging.learning.analysis import describe
from retrieval.engine.feedback.holdout import Gain, HeldOutScores


def test_an_interval_leaves_out_0_exactly_where_the_verdict_is_clear():
    gains = [Gain(mean, 0.0173) for mean in (0.1, 0.04, 0.01, -0.01, -0.08)]
    assert gains[1].low > 0
    described = [one["over_single"] for one in describe([HeldOutScores(0, 0, 0, one, one) for one in gains])]
    assert [one["verdict"] for one in described] == ["gain", "none", "none", "none", "loss"]
    assert [one["low"] < 0 < one["high"] for one in described] == [False, True, True, True, False]
