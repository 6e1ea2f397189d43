"""What a data set says in words: how it was judged, by nobody in particular."""

import re
from collections.abc import Iterable, Iterator

from django.contrib.auth.models import User
from django.db.models import Q

from cbir_common.template_tags import percent
from cbir_common.wording import counted, some
from judging.evaluation.pooling import strategies
from judging.exchange.data_sets.entries import Manifest
from judging.judgments.models import Judgment, Source
from judging.scoring.study_state import StudyState
from judging.studies.models import Role, Study

NOBODY = "[assessor]"
FILES = """\
| File | Holds |
|---|---|
| `dataset.json` | the licence, the scale, the depth and the list of runs |
| `topics.jsonl` | one topic on each line, with its criteria, queries and ignored images |
| `images.jsonl` | one image on each line: its id, and its picture or address if given |
| `labels.txt` | `query 0 image grade`, once for each topic, under its first query |
| `qrels.txt` | the same labels under every query, for scoring. -1 is a pooled image without a label |
| `runs/` | TREC runs as they are scored: cut at the depth, without ignored images and a query's own |
| `samples.jsonl` | if the pool is partly judged, the random order in which it was, for estimates |
| `model-labelled.jsonl` | if estimates use them, models' guesses at the grades. They are not labels |
| `pictures/` | JPEG files without metadata |

`relevue evaluate qrels.txt runs/*.txt` scores the runs on these labels, and so does `trec_eval -c`.
A Relevue site imports the whole archive under Studies, Import a data set.
"""


class Anonymiser:
    """Takes the names of a study's assessors out of free text."""

    def __init__(self, study: Study) -> None:
        judged = Judgment.objects.filter(item__topic__study=study).exclude(source=Source.IMPORT)
        invited = study.memberships.filter(role=Role.ASSESSOR).values("user")
        people = User.objects.filter(Q(pk__in=judged.values("assessor")) | Q(pk__in=invited))
        names = {name for one in people for name in (one.username, one.email, one.get_full_name()) if name}
        either = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        self._names = re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)
        self.replaced = 0

    def __call__(self, text: str) -> str:
        text, count = self._names.subn(NOBODY, text)
        self.replaced += count
        return text

    def naming(self, texts: Iterable[str]) -> list[str]:
        """Those that hold a name."""
        return list(dict.fromkeys(filter(self._names.search, texts)))


def how_judged(study_state: StudyState) -> Iterator[str]:
    study, run_set, facts, scale = (
        study_state.study,
        study_state.run_set,
        study_state.facts,
        study_state.scale,
    )
    yield (
        f"The first {study_state.depth:,} results of {counted(len(run_set.runs), 'run')} for "
        f"{counted(len(run_set.query_ids), 'query')} make a pool of {counted(run_set.pool_size, 'image')}, "
        f"of which {percent(run_set.pool_share)} have a label."
    )
    if run_set.provisional:
        yield f"The pooling strategy was “{strategies.get(study.strategy).title}”."
    grades = some([f"{grade} for “{name}”" for grade, name in enumerate(scale)], 5)
    yield f"The grades are {grades}. An image is relevant from grade {study_state.threshold} up."
    if facts["assessors"]:
        given = some([f"{count:,} {how}" for how, count in facts["judgments"] if how != Source.IMPORT], 6)
        yield f"{counted(facts['assessors'], 'assessor')} gave judgments: {given}."
        if study.assessors_per_image > 1:
            yield f"{study.overlap_percent}% of the images were to go to {study.assessors_per_image} of them."
    if facts["set_aside"]:
        yield f"The work of {counted(facts['set_aside'], 'assessor')} was set aside."
    if imports := facts["imports"]:
        labels = counted(sum(count for _, count in imports), "label")
        yield f"{labels} came from {counted(len(imports), 'import')}."
    if complete := sum(table.truth.complete_to > 0 for table in run_set.tables):
        yield f"For {counted(complete, 'topic')}, what the ground truth does not list is not relevant."
    if facts["assessors"] + len(imports) > 1:
        yield f"Where judges differed, the rule was “{facts['label_rule']}”."
    if study_state.statement:
        yield study_state.statement


def readme(manifest: Manifest) -> str:
    parts = [f"# {manifest.name}", manifest.description, "## Licence", manifest.licence]
    parts += ["## How it was judged", manifest.how_judged, "## Files", FILES]
    return "\n\n".join(filter(None, parts))
