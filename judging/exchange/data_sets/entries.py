"""The files of a data set, and what their JSON may hold."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from judging.guesses.services import MAX_GUESSERS, MAX_PROMPT_LENGTH
from judging.runs.services import MAX_NAME_LENGTH, MAX_RUNS
from judging.setup import query_sets
from judging.setup.topics import CRITERIA_LENGTH, TITLE_LENGTH
from judging.studies.models import MAX_DEPTH

MANIFEST, IMAGES, TOPICS = "dataset.json", "images.jsonl", "topics.jsonl"
LABELS, SAMPLES, PICTURES = "labels.txt", "samples.jsonl", "pictures/"
GUESSES = "model-labelled.jsonl"
ACCOUNT_LENGTH = 2000
SETTINGS = ("scale", "threshold", "measure", "strategy", "budget_percent")
"""Named alike in a study and a manifest."""

Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Filled = Annotated[Text, StringConstraints(min_length=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Entry(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="null", allow_inf_nan=False)

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True) + "\n"


class RunEntry(Entry):
    name: Filled = Field(max_length=MAX_NAME_LENGTH)
    file: Filled
    method: Text = ""


class ModelEntry(Entry):
    name: Filled
    model: Text = ""
    prompt: Text = Field("", max_length=2 * MAX_PROMPT_LENGTH)


class Manifest(Entry):
    format: Literal["relevue-data-set"]
    version: Literal[1]
    name: Filled = Field(max_length=100)
    description: Text = ""
    licence: Filled = Field(max_length=ACCOUNT_LENGTH)
    how_judged: Text = ""
    depth: int = Field(ge=1, le=MAX_DEPTH)
    scale: list[Text]
    threshold: int = 1
    measure: Text = Field("", max_length=100)
    strategy: Text = "full"
    budget_percent: int = Field(100, ge=1, le=100)
    shown_fields: list[Filled] = Field([], max_length=200)
    runs: list[RunEntry] = Field([], max_length=MAX_RUNS)
    models: list[ModelEntry] = Field([], max_length=MAX_GUESSERS)


class ImageEntry(Entry):
    id: Filled
    title: Text = ""
    fields: dict[Text, Text] = {}
    url: Text = Field("", pattern=r"^(?i:https?://[^\x00]*)?$")
    picture: Text = ""


def _checked_id(text: str) -> str:
    query_sets.check_id(text)
    return text


def _checked_region(edges: list[float]) -> list[float]:
    if edges and not (len(edges) == 4 and edges[0] < edges[2] and edges[1] < edges[3]):
        raise ValueError("a region is left, top, right and bottom")
    return edges


class QueryEntry(Entry):
    id: Annotated[Filled, AfterValidator(_checked_id)]
    name: Text = Field("", max_length=query_sets.TEXT_LENGTH)
    text: Text = Field("", max_length=query_sets.TEXT_LENGTH)
    picture: Text = ""
    region: Annotated[list[Fraction], AfterValidator(_checked_region)] = []
    tags: Annotated[list[Text], AfterValidator(query_sets.checked_tags)] = []
    copies: list[Text] = []
    near_copies: list[Text] = []


class TopicEntry(Entry):
    title: Filled = Field(max_length=TITLE_LENGTH)
    criteria: Text = Field("", max_length=CRITERIA_LENGTH)
    examples: list[Text] = []
    counter_examples: list[Text] = []
    queries: list[QueryEntry] = Field(min_length=1)
    complete: bool = False
    setup: Literal["", "easy", "medium", "hard"] = ""
    ignored: list[Text] = []
    undecided: list[Text] = []


class SampleEntry(Entry):
    """Its arrays are in the order of `images`."""

    topic: Filled
    images: list[Text]
    order: list[int]
    sample: dict[str, Any]
    looks: list[list[float]] = []


class GuessEntry(Entry):
    model: int = Field(ge=0)
    """Its place in the manifest's list."""
    topic: Filled
    guesses: dict[Text, Annotated[float, Field(ge=0)]]


def cause_of(error: ValidationError) -> str:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return f"{place}: {first['msg']}." if place else f"{first['msg']}."
