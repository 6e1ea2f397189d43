"""Runs from other systems, which join the pools like Relevue's own."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import IO, Any

import numpy as np
import polars as pl
from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from cbir_common.errors import InputError
from cbir_common.jobs.models import ACTIVE, Job, JobState
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.spreadsheets import quoted
from cbir_common.trec_ids import decode_id
from cbir_common.wording import counted
from judging.evaluation.names import Names
from judging.evaluation.run_order import ORDERS
from judging.evaluation.trec import Run, read_run
from judging.exchange import leftovers
from judging.exchange.drafts import Draft
from judging.exchange.matching import EXAMPLES, UNKNOWN, match, nothing_matches
from judging.runs import pools, updates
from judging.runs import services as runs
from judging.runs.models import RUN_LENGTH
from judging.runs.models import Run as RunRow
from judging.setup.outside_ids import image_names, query_names
from judging.studies.locks import lock
from judging.studies.models import Study

MAX_FILES = 100
MAX_BYTES = 512 << 20
MAX_RESULTS = 30_000_000
NAME_LENGTH = 100
RESULTS_IN_A_ROW = 200
"""So many take as long to store as one ordinary row."""
COLUMNS = ("asked", "rank", "image", "value")


def stage_runs(study: Study, files: Sequence[tuple[str, IO[bytes]]]) -> Draft:
    """Reads and matches the files. The study does not change until `accept_runs`."""
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"Choose 1 to {MAX_FILES} run files.")
    runs.require_queries(study)
    active = list(runs.active_queries(study))
    queries, images = query_names(study), image_names(study)
    length = RUN_LENGTH + max(len(query.own_images) for query in active)
    arrays: dict[str, np.ndarray] = {}
    previews, total = [], 0
    for number, (source, file) in enumerate(files):
        run = _read(file, source)
        results, preview = _matched(run, queries, images, length)
        if (total := total + len(results)) > MAX_RESULTS:
            raise InputError(f"One upload may hold at most {MAX_RESULTS:,} results. Send fewer runs at once.")
        answered = set(results["asked"].unique())
        missing = [queries.name_of(query.pk) for query in active if query.pk not in answered]
        previews.append(preview | {"missing": {"count": len(missing), "examples": missing[:EXAMPLES]}})
        arrays |= {f"{column}{number}": results[column].to_numpy() for column in COLUMNS}
        if run.conflict:
            # The order decides which results lie below the cut, so both are kept until the choice is made.
            results, other = _matched(run.by_stated_rank(), queries, images, length)
            previews[-1] |= {"conflict": asdict(run.conflict), "gaps_by_rank": other["gaps"]}
            arrays |= {f"{column}{number}_by_rank": results[column].to_numpy() for column in COLUMNS}
    tags = [preview["name"] for preview in previews]
    for preview in previews:
        if not preview["name"] or tags.count(preview["name"]) > 1:
            preview["name"] = PurePath(preview["source"].removesuffix(".gz")).stem[:NAME_LENGTH]
    whole = {
        "kind": "runs",
        "runs": previews,
        "size": total,
        "gaps": any(one["gaps"] or one.get("gaps_by_rank") for one in previews),
        "conflicts": any("conflict" in one for one in previews),
        "last_image_id": study.last_image_id,
    }
    return Draft.save(study.pk, whole, arrays)


def _read(file: IO[bytes], source: str) -> Run:
    run = read_run(file, source, MAX_BYTES, order="score")
    if len(run.lines.tags) > 1:
        raise InputError(
            f"{source} holds several run tags: {quoted(run.lines.tags)}. "
            "Put each run in a file of its own, or give all lines one tag."
        )
    return run


def _matched(run: Run, queries: Names, images: Names, length: int) -> tuple[pl.DataFrame, dict[str, Any]]:
    source, results = run.lines.source, run.results
    asked, query_summary = match(results["query"], queries)
    if not query_summary["matched"]:
        raise InputError(nothing_matches(source, "query", results["query"], queries))
    known = results.with_columns(asked=asked).filter(pl.col("asked") != UNKNOWN)
    results = known.filter(pl.col("rank") <= length)
    image, image_summary = match(results["id"], images)
    if not image_summary["matched"]:
        raise InputError(nothing_matches(source, "image", results["id"], images))
    results = results.with_columns(image=image)
    spellings = results.filter(pl.col("rank") == 1)
    for again in spellings.filter(~pl.col("asked").is_first_distinct()).head(1).to_dicts():
        cause = f"“{again['query']}” is a second name for the query “{queries.name_of(again['asked'])}”."
        raise run.lines.error_at(again["line"], cause)
    repeated = (pl.col("image") != UNKNOWN) & ~pl.struct("asked", "image").is_first_distinct()
    for again in results.filter(repeated).head(1).to_dicts():
        cause = f"“{again['id']}” is “{images.name_of(again['image'])}”, which this query has already."
        raise run.lines.error_at(again["line"], cause)
    preview = {
        "source": source,
        "name": decode_id(run.tag)[:NAME_LENGTH],
        "results": len(results),
        "cut": len(known) - len(results),
        "gaps": int((image == UNKNOWN).sum()),
        "queries": query_summary,
        "images": image_summary,
    }
    return results, preview


def accept_runs(
    study: Study,
    draft: Draft,
    names: Sequence[str],
    user: User | None,
    close_gaps: bool = False,
    order: str = "",
) -> Job:
    """An unknown image keeps its rank, as in trec_eval, unless `close_gaps` moves the later results up.

    `order` says which decides in the files whose ranks contradict their scores.
    """
    if job := Job.objects.filter(key=_key(draft), state__in=[*ACTIVE, JobState.DONE]).first():
        return job
    preview = draft.preview()
    check_order(preview, order)
    names = [" ".join(name.split()) for name in names]
    if len(names) != len(preview["runs"]) or not all(
        name.isprintable() and 0 < len(name) <= NAME_LENGTH for name in names
    ):
        raise InputError(f"Each run needs a name of 1 to {NAME_LENGTH} characters.")
    return enqueue(
        add_runs,
        f"Add {counted(len(names), 'outside run')}",
        {
            "study_id": study.pk,
            "token": draft.token,
            "names": names,
            "close_gaps": close_gaps,
            "order": order,
        },
        scope=study.scope,
        owner=user,
        key=_key(draft),
    )


def _key(draft: Draft) -> str:
    return f"import:{draft.token}"


def check_order(preview: dict[str, Any], order: str) -> None:
    for about in preview["runs"]:
        if "conflict" in about and order not in ORDERS:
            raise InputError(
                f"The ranks in {about['source']} contradict its scores: {about['conflict']['example']}. "
                "Choose the order: “rank” keeps the file's ranking, and “score” puts high scores first."
            )


def _way(about: dict[str, Any], order: str) -> str:
    return "_by_rank" if order == "rank" and "conflict" in about else ""


def staged_answers(draft: Draft, order: str, number: int = 0, close_gaps: bool = False) -> runs.Answers:
    way = _way(draft.preview()["runs"][number], order)
    return _answers(draft.arrays(*(f"{column}{number}{way}" for column in COLUMNS)), close_gaps)


def add_runs(
    work: Work, study_id: int, token: str, names: list[str], close_gaps: bool, order: str = ""
) -> None:
    """The runs are stored unfinished, which keeps them out of everything. One write finishes them all."""
    leftovers.take_turn(work)
    study, draft = Study.objects.get(pk=study_id), Draft(study_id, token)
    # Two confirmations can pass each other, and a stopped job can be retried after a second one.
    if done := Job.objects.filter(key=_key(draft)).exclude(result={}).first():
        return work.finish(done.result)
    preview, added = draft.preview(), list[int]()
    _require_same_images(study, preview)
    for number, (name, about) in enumerate(zip(names, preview["runs"], strict=True)):
        answers = staged_answers(draft, order, number, close_gaps)
        provenance = _provenance(about, about[f"gaps{_way(about, order)}"], close_gaps, order)
        provenance["checksum"] = _checksum(name, answers)
        mine = Q(finished__isnull=False) | Q(job=work.job)
        same = study.runs.filter(mine, provenance__checksum=provenance["checksum"])
        if not (run := same.filter(last_image_id=study.last_image_id).exclude(pk__in=added).first()):
            with work.transaction():
                run = runs.new_run(study, name, work.job.owner, provenance=provenance, job=work.job)
        _store(work, run, answers)
        added.append(run.pk)
        work.progress(number + 1, len(names))
    with work.transaction():
        lock(study)
        _require_same_images(Study.objects.get(pk=study_id), preview)
        study.runs.filter(pk__in=added, finished=None).update(finished=timezone.now(), job=None)
        study.runs.filter(pk__in=added).update(withdrawn=False)
        work.finish({"summary": f"Added {', '.join(names)}.", "runs": added}, updates.refresh_pools(study))
    draft.discard()


def _require_same_images(study: Study, preview: dict[str, Any]) -> None:
    if study.last_image_id != preview["last_image_id"]:
        raise InputError("The study has taken in new images since the preview. Upload the runs again.")


def _checksum(name: str, answers: runs.Answers) -> str:
    """The same rankings under the same name are one run, however often they are sent."""
    digest = hashlib.sha256(name.encode())
    for query_id in sorted(answers):
        digest.update(f"\n{query_id}:".encode() + np.asarray(answers[query_id][0], pools.IMAGE_ID).tobytes())
    return digest.hexdigest()[:16]


def _store(work: Work, run: RunRow, answers: runs.Answers) -> None:
    """A query that the file lacks gets an empty ranking."""
    left = list(runs.unanswered(run).values_list("pk", flat=True))
    rows_each = 1 + max((np.size(images) for images, _ in answers.values()), default=0) // RESULTS_IN_A_ROW
    for some in work.parts(left, lambda _: rows_each):
        with work.batch():
            runs.store_rankings(run, {pk: answers.get(pk, ((), ())) for pk in some})


def _provenance(about: dict[str, Any], gaps: int, close_gaps: bool, order: str) -> dict[str, Any]:
    provenance = {"file": about["source"], "queries without results": about["missing"]["count"]}
    if "conflict" in about:
        provenance["ordered by"] = f"{order}, since the file's ranks and scores disagree"
    if gaps:
        fate = "removed" if close_gaps else "counted as not relevant"
        provenance["results with an unknown image"] = f"{gaps:,}, {fate}"
    return provenance


def _answers(columns: list[np.ndarray], close_gaps: bool) -> runs.Answers:
    asked, rank, image, score = columns
    score = np.clip(score, np.finfo(pools.SCORE).min, np.finfo(pools.SCORE).max)
    starts = np.flatnonzero(rank == 1)
    answers = {}
    for query, images, scores in zip(
        asked[starts], np.split(image, starts[1:]), np.split(score, starts[1:]), strict=True
    ):
        kept = images != UNKNOWN if close_gaps else slice(None)
        answers[int(query)] = images[kept], scores[kept]
    return answers
