"""Whether a study can reach a verdict at all, which is known before anybody judges."""

from cbir_common.wording import counted, plural
from judging.evaluation.significance import fewest_units
from judging.pages.standing import Standing
from judging.studies.models import Kind, Question, Study

RUNS_EXPECTED = {Question.METHODS.value: 3, Question.VECTORS.value: 1}
"""Until a study has runs. Any other is taken to compare two."""


def design_warning(study: Study, standing: Standing) -> str:
    """What Results would call too few, and what would mend it."""
    runs = standing.runs + standing.runs_at_work or RUNS_EXPECTED.get(study.question, 2)
    topics = standing.topics
    if study.kind == Kind.REGIONS or not topics or (runs == 1 and study.question == Question.VECTORS):
        return ""
    if runs == 1 and study.question != Question.ENGINE:
        return "One run gets a score, but there is nothing to compare it with. Add another under Runs."
    runs = max(runs, 2)
    needed = fewest_units(runs - 1)
    # Within given topics, and so in a study of one, the queries are what is counted.
    tells_here = standing.queries >= needed
    if topics >= needed or (topics == 1 and tells_here):
        return ""
    word = study.topic_word
    best = "the better of 2 runs" if runs == 2 else f"the best of {runs} runs"
    mend = f"Add {needed - topics} more"
    if most := max((count for count in range(2, runs) if fewest_units(count - 1) <= topics), default=0):
        mend += f", or compare only {most} runs"
    return (
        f"{counted(topics, word)} {'is' if topics == 1 else 'are'} too few to tell whether {best} "
        f"would also win on other {plural(word)}: it takes {needed}. {mend}."
        + (f" As it is, you can learn which is best on these {topics}." if tells_here else "")
    )
