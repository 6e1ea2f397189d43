"""What the estimates mean for the judging."""

from cbir_common.wording import counted
from judging.scoring.estimating import Outlook


def verdict(outlook: Outlook, topic_word: str) -> str:
    """Whether judging could stop."""
    if not (lead := outlook.estimates.lead):
        return ""
    leader, rival = outlook.run_set.runs[lead.leader], outlook.run_set.runs[lead.rival]
    if outlook.settled:
        return (
            f"The leader is settled: with the whole pool judged, {leader} would lead every other run by "
            f"at least {lead.low:.3f}. To know only that, judging could stop."
        )
    if outlook.unstarted:
        return (
            f"The leader is not settled: judging has not begun in {counted(outlook.unstarted, topic_word)}."
        )
    span = f"{lead.low:+.3f} to {lead.high:+.3f}"
    return f"The leader is not settled: {leader} minus {rival} could end anywhere from {span}."
