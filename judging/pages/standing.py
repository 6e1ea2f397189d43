"""How far a study has come, read in one short statement, because every page of the study asks."""

from datetime import timedelta
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from cbir_common.database.statements import execute
from cbir_common.jobs.models import ACTIVE
from judging.evaluation.significance import fewest_units
from judging.runs.services import MAX_RUNS
from judging.studies.models import Study
from retrieval.engine.methods import IMPORTED

ENOUGH = fewest_units(MAX_RUNS)
"""Topics and queries are counted no further."""
JUST_NOW = timedelta(minutes=10)


class Standing(NamedTuple):
    classes: bool
    """Topics of any kind, with queries or not."""
    topics: int
    """Those that have a query."""
    queries: int
    runs: int
    """Those that Results compares: finished, on the study's present images, and with its newest query."""
    runs_at_work: int
    has_had_runs: bool
    pictures_waiting: bool
    vectors: bool
    labels_imported: bool
    drawn: bool
    handed_out: bool
    """Whether any of its first topics has been put before an assessor."""
    queued: bool
    """Whether any image waits for an assessor."""
    importing: bool
    planning: bool
    just_worked: bool


_ACTIVE = f"j.state IN {tuple(state.value for state in ACTIVE)}"
_TOPICS = "FROM judging_topic t WHERE t.study_id = %(study)s"
_ASKED = "FROM judging_query q WHERE q.topic_id = t.id AND NOT q.withdrawn"
_RUNS = "FROM judging_run r WHERE r.study_id = %(study)s AND NOT r.withdrawn AND r.last_image_id = %(last)s"
_QUERIES = """FROM judging_topic t JOIN judging_query q ON q.topic_id = t.id
    WHERE t.study_id = %(study)s AND NOT q.withdrawn"""
# A method's run answers later queries by itself. An engine's or an uploaded one cannot.
_ANSWERS_ALL = f"""(r.method > '' OR NOT EXISTS (SELECT 1 FROM judging_query n
    WHERE n.id = (SELECT MAX(q.id) {_QUERIES})
    AND NOT EXISTS (SELECT 1 FROM judging_ranking k WHERE k.run_id = r.id AND k.query_id = n.id)))"""
_JOBS = "FROM retrieval_job j WHERE j.scope = %(scope)s"
_SQL = f"""SELECT EXISTS (SELECT 1 {_TOPICS}),
    (SELECT COUNT(*) FROM (SELECT 1 {_TOPICS} AND EXISTS (SELECT 1 {_ASKED}) LIMIT {ENOUGH}) AS few),
    (SELECT COUNT(*) FROM (SELECT 1 {_QUERIES} LIMIT {ENOUGH}) AS few),
    (SELECT COUNT(*) {_RUNS} AND r.finished IS NOT NULL AND {_ANSWERS_ALL}),
    (SELECT COUNT(*) {_RUNS} AND r.finished IS NULL AND r.job_id IN (SELECT id {_JOBS} AND {_ACTIVE})),
    EXISTS (SELECT 1 FROM judging_run WHERE study_id = %(study)s),
    EXISTS (SELECT 1 FROM retrieval_image WHERE collection_id = %(collection)s AND id > %(last)s),
    EXISTS (SELECT 1 FROM retrieval_index WHERE collection_id = %(collection)s AND descriptor LIKE %(own)s),
    EXISTS (SELECT 1 FROM judging_judge WHERE study_id = %(study)s AND origin > '' AND counts),
    EXISTS (SELECT 1 FROM judging_sheet WHERE study_id = %(study)s AND finished IS NOT NULL),
    EXISTS (SELECT 1 FROM judging_assignment WHERE topic_id IN (SELECT id {_TOPICS} LIMIT {ENOUGH})),
    EXISTS (SELECT 1 {_TOPICS} AND (SELECT 1 FROM judging_poolitem i
        WHERE i.topic_id = t.id AND i.pooled AND i.needed > 0 AND i.priority < t.cutoff LIMIT 1) = 1),
    EXISTS (SELECT 1 {_JOBS} AND {_ACTIVE} AND kind LIKE %(imports)s),
    EXISTS (SELECT 1 {_JOBS} AND {_ACTIVE} AND kind LIKE %(plans)s),
    EXISTS (SELECT 1 {_JOBS} AND finished > %(since)s)"""


def standing_of(study: Study) -> Standing:
    given = {
        "study": study.pk,
        "collection": study.collection_id,
        "last": study.last_image_id,
        "scope": study.scope,
        "own": f"{IMPORTED}%",
        "imports": "%import%",
        "plans": "pool.%",
        "since": connection.ops.adapt_datetimefield_value(timezone.now() - JUST_NOW),
    }
    return Standing(*execute(_SQL, given)[0])
