"""What the estimates mean for the judging: whether it could stop, and how far off that is."""

from dataclasses import dataclass
from typing import Literal

from cbir_common.wording import counted
from judging.evaluation.pooling.stopping import CLOSE
from judging.scoring.scorecards import Scorecard

LONGEST_IN_MINUTES = 120


@dataclass(frozen=True)
class Advice:
    verdict: Literal["settled", "level", "open"]
    sentence: str
    judgments: int | None = None
    """About how many more a verdict needs, where that can be told."""
    minutes: int | None = None
    labels: float = 0
    """The images that those judgments are on: fewer, where several assessors see each."""

    @property
    def decided(self) -> bool:
        return self.verdict != "open"


def _roughly(number: float) -> int:
    """Two figures."""
    return max(1, round(float(f"{number:.2g}")))


def _placed(gap: float) -> str:
    return f"{abs(gap):.3f} {'ahead' if gap > 0 else 'behind'}"


def advice_of(scorecard: Scorecard, label: str) -> Advice | None:
    """For a whole study. `label` is what the page calls the measure."""
    if not (outlook := scorecard.outlook) or not (lead := outlook.estimates.lead):
        return None
    study_state, run_set = scorecard.study_state, outlook.run_set
    leader, rival = run_set.runs[lead.leader], run_set.runs[lead.rival]
    if outlook.unstarted:
        unstarted = counted(outlook.unstarted, study_state.topic_word)
        return Advice("open", f"The leader is not settled: judging has not begun in {unstarted}.")
    whole, stop = "with the whole pool judged", "If that is all you need to know, you can stop judging."
    if lead.settled:
        ahead = f"{leader} would lead every other run by at least {lead.low:z.3f}"
        return Advice("settled", f"The leader is settled: {whole}, {ahead}. {stop}", 0, 0)
    if lead.level:
        close = f"{leader} and {rival} would differ by less than {CLOSE:g} in {label}"
        return Advice("level", f"The best runs are as good as level: {whole}, {close}. {stop}", 0, 0)
    span = f"{_placed(lead.low)} to {_placed(lead.high)}"
    said = f"The leader is not settled: against {rival}, {leader} could end anywhere from {span}."
    if lead.more is None:
        return Advice("open", said)
    left, (each, seconds) = run_set.pool_size - run_set.pool_judged, study_state.effort
    judgments = min(_roughly(lead.more * each), max(1, round(left * each)))
    minutes = _roughly(judgments * seconds / 60)
    time = (
        counted(minutes, "minute")
        if minutes <= LONGEST_IN_MINUTES
        else counted(_roughly(minutes / 60), "hour")
    )
    more = counted(judgments, "more judgment")
    said += f" A verdict needs about {more}, or {time} of judging."
    return Advice("open", said, judgments, minutes, judgments / each)
