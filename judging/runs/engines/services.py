"""Trying, saving and deleting engines."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from judging.runs.engines import running, secrets
from judging.runs.engines.asking import Asker, Reply
from judging.runs.engines.matching import Matcher, picture_address
from judging.runs.models import Engine
from judging.runs.services import active_queries
from judging.studies.locks import lock
from judging.studies.models import Query, Study
from retrieval.collections.access import owns
from retrieval.collections.models import Image

FIELDS = (
    "name",
    "url",
    "body",
    "results_path",
    "id_path",
    "picture_path",
    "title_path",
    "concurrency",
    "timeout",
)
MAX_ENGINES = 50
MAX_BODY_LENGTH = 20_000
MAX_CONCURRENCY = 16
MAX_TIMEOUT = 120
TRY_TIMEOUT = 30
TRIED_RESULTS = 12

Headers = Mapping[str, str] | None
"""None keeps the stored ones, as long as the engine stays on its host."""


@dataclass
class Tried:
    reply: Reply
    answer: str
    results: list[dict[str, Any]]
    """The first results: each one's id, title, picture address, and image if the study has it."""
    with_secrets: bool


def _changed(stored: Engine, fields: Mapping[str, Any], headers: Headers, user: User) -> Engine:
    """A checked copy. Its secrets stay behind if it moves to another host."""
    engine = copy.copy(stored)
    for name, value in fields.items():
        setattr(engine, name, value)
    secrets.check(headers or {})
    Asker(engine, {})
    if headers is not None or (stored.secret_file and not secrets.same_host(stored.url, engine.url)):
        engine.secret_file, engine.header_names = "", []
    if engine.picture_path and not owns(user, engine.study.collection):
        raise InputError("A path to the picture adds images to the collection, which only its owners may do.")
    return engine


def try_engine(
    stored: Engine, fields: Mapping[str, Any], headers: Headers, user: User, query: Query
) -> Tried:
    """Asks one query as the engine would after saving. Nothing is stored."""
    engine = _changed(stored, fields, headers, user)
    engine.timeout = min(engine.timeout, TRY_TIMEOUT)
    asker = Asker(engine, headers)
    if not (query.text and asker.template.sends_text) and not (
        query.blob_id and asker.template.sends_pictures
    ):
        kind, placeholder = ("typed", "{{query}}") if query.text else ("a picture", "{{picture}}")
        raise InputError(f"The query to try is {kind}, but the request has no {placeholder}.")
    reply, answer = asker.once(query)
    first = reply.results[:TRIED_RESULTS]
    known = Matcher(engine).find(result.name for result in first)
    images = Image.objects.in_bulk(known.values())
    results = []
    for result in first:
        image = images.get(known.get(result.name, 0))
        title, address = (image.title, "") if image else (result.title, picture_address(engine, result))
        texts = {"id": result.name, "title": title, "picture": address}
        results.append({key: asker.hidden(text) for key, text in texts.items()} | {"image": image})
    return Tried(reply, answer, results, bool(headers or engine.secret_file))


def query_to_try(study: Study, text: str) -> Query:
    if text:
        return Query(name=text, text=text)
    if query := active_queries(study).first():
        return query
    raise InputError("Type a query to try, since the study has none yet.")


@transaction.atomic
def save_engine(stored: Engine, fields: Mapping[str, Any], headers: Headers, user: User) -> Engine:
    """`stored` is the engine as it is, or a new `Engine(study=study)`."""
    study = stored.study
    lock(study)
    if stored.pk and not study.engines.filter(pk=stored.pk).exists():
        raise InputError("This engine was deleted.")
    if stored.pk:
        stored.refresh_from_db()
    engine = _changed(stored, fields, headers, user)
    others = list(study.engines.exclude(pk=engine.pk).values_list("name", flat=True))
    if not engine.name.isprintable() or not engine.name.strip():
        raise InputError("An engine needs a name, on one line.")
    if engine.name in others:
        raise InputError(f"The study already has an engine named “{engine}”.")
    if len(others) >= MAX_ENGINES:
        raise InputError(f"A study holds at most {MAX_ENGINES} engines.")
    if headers:
        engine.secret_file, engine.header_names = secrets.write(study.pk, headers), list(headers)
    engine.save()
    if stored.secret_file != engine.secret_file:
        transaction.on_commit(lambda: secrets.remove(study.pk, stored.secret_file))
    return engine


def delete_engine(engine: Engine) -> None:
    """Its runs stay, with their labels."""
    running.stop_runs(engine)
    engine.delete()
    secrets.remove(engine.study_id, engine.secret_file)
