"""Adding a whole set of queries. The page, the API and the client all come through here."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.contrib.auth.models import User

from cbir_common.errors import InputError
from cbir_common.trec_ids import as_id
from judging.evaluation.names import Names, UnknownName
from judging.setup import queries
from judging.setup.outside_ids import image_names
from judging.setup.topics import CRITERIA_LENGTH, Titles
from judging.studies.models import Query, Study, Topic
from retrieval.collections import blobs, sources
from retrieval.collections.sources import Entry

TEXT_LENGTH = 500
ID_LENGTH = 200
TAG_LENGTH = 50
MAX_TAGS = 20


@dataclass(frozen=True)
class QueryRow:
    """A text or a picture. Without a topic it has a relevance of its own."""

    text: str = ""
    picture: str = ""
    """The name of a file that came with the set, or else of one of the study's images."""
    id: str = ""
    tags: Sequence[str] = ()
    topic: str = ""
    criteria: str = ""
    place: str = ""
    """Where an error says that it stands."""


@dataclass
class QuerySetPlan:
    """What a set means for a study. Nothing of it is stored yet."""

    new: list[Query] = field(default_factory=list)
    known: list[Query] = field(default_factory=list)
    """One for each row that the study has already, or that repeats an earlier row."""
    amended: dict[int, Query] = field(default_factory=dict)
    """Those of the known that gain an id or tags."""
    files: dict[str, Entry] = field(default_factory=dict)
    """The new pictures, by digest."""
    has_topics: bool = False
    """Whether any new query names its topic."""


def plan_query_set(
    study: Study, rows: Sequence[QueryRow], files: Mapping[str, Entry] | None = None
) -> QuerySetPlan:
    """Raises InputError for the first row that is wrong."""
    if not rows:
        raise InputError("There are no queries in it.")
    queries.check_count(len(rows))
    planner = _Planner(study, rows, files or {})
    for number, row in enumerate(rows, 1):
        try:
            planner.take(row)
        except InputError as error:
            raise InputError(f"{row.place or f'Query {number}'}: {error}") from error
    queries.check_room(study, planner.plan.new)
    return planner.plan


def add_query_set(
    study: Study, rows: Sequence[QueryRow], user: User | None, files: Mapping[str, Entry] | None = None
) -> QuerySetPlan:
    """Adds what is new. No text, topic or criteria that the study has is changed."""
    plan = plan_query_set(study, rows, files)
    for entry in plan.files.values():
        blobs.keep(sources.read(entry))
    plan.new = queries.add_queries(study, plan.new, user, list(plan.amended.values()))
    return plan


class _Planner:
    def __init__(self, study: Study, rows: Sequence[QueryRow], files: Mapping[str, Entry]) -> None:
        self.plan, self.titles = QuerySetPlan(), Titles(study)
        self.files = list(files.values())
        self.file_names = Names((name, at) for at, name in enumerate(files))
        self.study = study
        self.images = image_names(study) if any(row.picture for row in rows) else Names([])
        self.named_topics = {" ".join(row.topic.split()).casefold() for row in rows}
        # As TREC lines spell them, where `a b` and `a%20b` are one id.
        self.by_id: dict[str, Query] = {}
        self.alike: defaultdict[tuple[str | None, str], list[Query]] = defaultdict(list)
        for query in Query.objects.filter(topic__study=study).select_related("topic"):
            self._note(query)

    def _note(self, query: Query) -> None:
        if query.outside_id:
            self.by_id[as_id(query.outside_id)] = query
        if not query.region:
            self.alike[query.blob_id, query.text].append(query)

    def take(self, row: QueryRow) -> None:
        draft = self._draft(row)
        if known := self._known(draft, " ".join(row.topic.split())):
            self.plan.known.append(known)
            amended = known.outside_id or draft.outside_id, checked_tags([*known.tags, *draft.tags])
            if amended != (known.outside_id, known.tags):
                known.outside_id, known.tags = amended
                if known.outside_id:
                    self.by_id[as_id(known.outside_id)] = known
                if known.pk:
                    self.plan.amended[known.pk] = known
        else:
            draft.topic = self._topic(row, draft)
            self.plan.new.append(draft)
            self._note(draft)

    def _draft(self, row: QueryRow) -> Query:
        text, outside_id = _tidy(row.text), row.id.strip()
        if any("\0" in cell for cell in (text, row.topic, row.criteria, *row.tags)):
            raise InputError("it holds a null character.")
        if bool(text) == bool(row.picture):
            raise InputError("a query is a text or a picture. This has " + ("both." if text else "neither."))
        _check_length("text", text, TEXT_LENGTH)
        _check_length("criteria", row.criteria, CRITERIA_LENGTH)
        check_id(outside_id)
        name, digest = self._picture(row.picture) if row.picture else (text, None)
        return Query(name=name, text=text, blob_id=digest, outside_id=outside_id, tags=checked_tags(row.tags))

    def _picture(self, name: str) -> tuple[str, str]:
        if not self.file_names.find(name):
            try:
                image = self.study.all_images.get(pk=self.images.one(name, "the picture"))
            except UnknownName:
                raise InputError(
                    f"“{name[:100]}” is neither an image of the study nor a file that came with the queries."
                ) from None
            if not image.blob_id:
                raise InputError(f"the picture of “{image.name}” has not been fetched.")
            return image.name, image.blob_id
        entry = self.files[self.file_names.one(name, "the picture")]
        sources.check_name(entry.name)
        digest = blobs.digest_of(content := sources.read(entry))
        if (digest, "") not in self.alike:
            queries.check_picture(content)
            self.plan.files[digest] = entry
        return entry.name.rpartition("/")[2], digest

    def _known(self, draft: Query, title: str) -> Query | None:
        if known := self.by_id.get(as_id(draft.outside_id)):
            if (known.blob_id, known.text) != (draft.blob_id, draft.text):
                spelt = "" if known.outside_id == draft.outside_id else f", as {known.outside_id}"
                raise InputError(
                    f"the id {draft.outside_id} already stands for “{known}”{spelt}. Give it another."
                )
            return known
        for query in self.alike.get((draft.blob_id, draft.text), ()):
            in_topic = not title or query.topic.title.casefold() == title.casefold()
            if in_topic and not (draft.outside_id and query.outside_id):
                return query
        return None

    def _topic(self, row: QueryRow, draft: Query) -> Topic:
        if not row.topic.strip():
            return self.titles.own_topic(draft.name, row.criteria, self.named_topics)
        topic, self.plan.has_topics = self.titles.topic(row.topic), True
        if row.criteria and not topic.pk:
            if topic.criteria not in ("", row.criteria):
                raise InputError(f"an earlier row gives other criteria for the topic “{topic}”.")
            topic.criteria = row.criteria
        return topic


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _check_length(what: str, text: str, most: int) -> None:
    if len(text) > most:
        raise InputError(f"its {what} may have at most {most:,} characters, not {len(text):,}.")


def check_id(outside_id: str) -> None:
    """In an export, a query's picture lies at its id."""
    _check_length("id", outside_id, ID_LENGTH)
    strays = {"", ".", ".."}.intersection(outside_id.replace("\\", "/").split("/"))
    if outside_id and (strays or not outside_id.isprintable()):
        raise InputError(f"{outside_id!r} cannot be an id, because it could not name a file.")


def checked_tags(given: Sequence[str]) -> list[str]:
    tags = list(dict.fromkeys(filter(None, map(_tidy, given))))
    if len(tags) > MAX_TAGS:
        raise InputError(f"a query has at most {MAX_TAGS} tags.")
    for tag in tags:
        _check_length("tag", tag, TAG_LENGTH)
    return tags
