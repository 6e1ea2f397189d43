"""The Search page's state, all of which is in its address."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from django import forms
from django.core import signing
from django.http import QueryDict
from django.urls import reverse
from numpy.typing import ArrayLike, NDArray

from retrieval.collections import blobs
from retrieval.collections.models import Blob, Collection, Image
from retrieval.engine import methods
from retrieval.engine.methods import Method
from retrieval.errors import InputError
from retrieval.search.asks import MAX_EXAMPLES, Ask, Region
from retrieval.search.services import DEFAULT_TOP, Hit, Refine
from retrieval.web import cleaned, whole_numbers

MAX_TOP = 1000
WEIGHT = "weight."
QUERY_KEYS = ["image", "picture", "text", "region", "round"]
"""The parameters that belong to one query, and are dropped when another is chosen."""


class Options(forms.Form):
    method = forms.CharField(required=False)
    rerank = forms.CharField(required=False, max_length=50)
    top = forms.IntegerField(label="Results", required=False, min_value=1, max_value=MAX_TOP)
    text = forms.CharField(required=False, max_length=1000)


@dataclass(frozen=True)
class Shown:
    """An example as the page shows it, with the parameter that names it."""

    key: str
    value: str
    name: str
    blob: Blob
    thumbnail_url: str
    large_url: str


class Section(NamedTuple):
    title: str
    hits: list[tuple[int, Hit]]
    """Each with its rank among all the results."""


def one_section(hits: Sequence[Hit]) -> list[Section]:
    return [Section("", list(enumerate(hits, 1)))]


@dataclass
class State:
    """Each function in the setting SEARCH_STEPS is called with the request and this, and may change it."""

    collection: Collection
    params: QueryDict
    chosen: Method = field(default_factory=lambda: methods.parse(methods.DEFAULT))
    """As picked from the list, before any slider was moved."""
    method: Method = field(default_factory=lambda: methods.parse(methods.DEFAULT))
    sliders: dict[str, float] = field(default_factory=dict)
    top: int = DEFAULT_TOP
    examples: list[Shown] = field(default_factory=list)
    text: str = ""
    region: Region | None = None
    allowed: NDArray[np.int64] | None = None
    refine: Refine | None = None
    sections: Callable[[Sequence[Hit]], list[Section]] = one_section
    context: dict[str, Any] = field(default_factory=dict)
    """More for the templates."""

    @property
    def ask(self) -> Ask:
        return Ask([example.blob for example in self.examples], self.text, self.region)

    def narrow(self, ids: ArrayLike) -> None:
        ids = np.asarray(ids, np.int64)
        self.allowed = ids if self.allowed is None else np.intersect1d(self.allowed, ids)

    def link(self, *dropped: str) -> str:
        """This search's parameters without some, ending so that another can be appended."""
        params = self.params.copy()
        for key in dropped:
            params.pop(key, None)
        return f"?{params.urlencode()}&" if params else "?"

    @property
    def new_query_link(self) -> str:
        return self.link(*QUERY_KEYS)

    def read(self) -> None:
        """On a fault, what was read before it stays, so that the page can still be shown."""
        self.examples = _examples(self.collection, self.params)
        options = cleaned(Options(self.params))
        self.top, self.text = options["top"] or DEFAULT_TOP, options["text"]
        method = methods.parse(options["method"] or methods.DEFAULT)
        rerank = options["rerank"] if "rerank" in self.params else method.rerank
        self.chosen = Method(method.parts)
        self.method = methods.parse(str(self.chosen), rerank)
        moved = {key.removeprefix(WEIGHT): self.params[key] for key in self.params if key.startswith(WEIGHT)}
        if moved:
            self.sliders = {key: _slider(key, str(value)) for key, value in moved.items()}
            self.method = methods.parse("+".join(f"{key}:{at}" for key, at in self.sliders.items()), rerank)


def _slider(key: str, value: str) -> float:
    if not (value.isascii() and value.isdigit() and len(value) < 4 and int(value) <= 100):
        raise InputError(f"The weight of {key} must be a whole number from 0 to 100.")
    return int(value)


def _signer(collection: Collection) -> signing.Signer:
    return signing.Signer(salt=f"query picture in {collection.pk}", sep=".")


def picture_token(collection: Collection, blob: Blob) -> str:
    """Names an uploaded picture in an address. It is signed, so that no other stored picture can be named."""
    return _signer(collection).sign(blob.digest)


def token_blob(collection: Collection, token: str) -> Blob:
    with suppress(signing.BadSignature, Blob.DoesNotExist):
        if blobs.renew(digest := _signer(collection).unsign(token)):
            return Blob.objects.get(pk=digest)
    raise InputError(
        "The link's picture is not on this server. Upload it again: "
        f"a picture is removed after {blobs.KEEP_UNUSED_DAYS} days without use."
    )


def _examples(collection: Collection, params: QueryDict) -> list[Shown]:
    ids = list(dict.fromkeys(whole_numbers(params.getlist("image"))))
    tokens = list(dict.fromkeys(params.getlist("picture")))
    if len(ids) + len(tokens) > MAX_EXAMPLES:
        raise InputError(f"A query holds at most {MAX_EXAMPLES} example pictures.")
    images = collection.images.select_related("blob").in_bulk(ids)
    if len(images) < len(ids):
        raise InputError("The link names an image that is not in this collection.")

    def held(image: Image) -> Shown:
        return Shown("image", str(image.pk), image.name, image.blob, image.thumbnail_url, image.large_url)

    def uploaded(token: str) -> Shown:
        blob = token_blob(collection, token)
        urls = (reverse("search-picture", args=[collection.pk, token, size]) for size in ("thumb", "large"))
        return Shown("picture", token, "Your picture", blob, *urls)

    return [*(held(images[image]) for image in ids), *map(uploaded, tokens)]
