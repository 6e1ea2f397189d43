"""The Search page's address, which holds the whole search, read into a query and a request."""

from dataclasses import dataclass, replace
from functools import cached_property

from django import forms
from django.http import QueryDict
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.web import cleaned, whole_numbers
from retrieval.collections.models import Blob, Collection, Image
from retrieval.collections.pictures import picture_of
from retrieval.engine import methods
from retrieval.engine.feedback import strategies
from retrieval.engine.methods import Method
from retrieval.search.inputs import crops, filters, texts
from retrieval.search.inputs.query_inputs import MAX_EXAMPLES, QueryInput
from retrieval.search.inputs.uploads import token_blob
from retrieval.search.refining.marks import read_rounds
from retrieval.search.request import MAX_TOP, SearchRequest
from retrieval.search.services import DEFAULT_TOP

WEIGHT = "weight."
SKETCH_METHOD = "color-layout"
UPLOADS = {"picture": "Your picture", "sketch": "Your sketch"}
QUERY_KEYS = ["image", *UPLOADS, "text", "region", "round"]
"""The parameters that belong to one query, and are dropped when another is chosen."""


class BadMethod(InputError):
    """The page takes such a method out of its address again."""


class Options(forms.Form):
    top = forms.IntegerField(label="Results", required=False, min_value=1, max_value=MAX_TOP)
    text = forms.CharField(required=False, max_length=1000)
    keywords = forms.CharField(required=False)
    radius = forms.FloatField(required=False)


@dataclass(frozen=True)
class Shown:
    """An example as the page shows it, with the parameter that names it."""

    key: str
    value: str
    name: str
    blob: Blob
    thumbnail_url: str
    large_url: str


@dataclass(frozen=True)
class Address:
    """Each part is read when it is first asked for, and raises InputError if it is wrong."""

    collection: Collection
    params: QueryDict

    def link(self, *dropped: str) -> str:
        """This search's parameters without some, ending so that another can be appended."""
        params = self.params.copy()
        for key in dropped:
            params.pop(key, None)
        return f"?{params.urlencode()}&" if params else "?"

    @cached_property
    def examples(self) -> list[Shown]:
        ids = list(dict.fromkeys(whole_numbers(self.params.getlist("image"))))
        uploads = [(key, token) for key in UPLOADS for token in dict.fromkeys(self.params.getlist(key))]
        if len(ids) + len(uploads) > MAX_EXAMPLES:
            raise InputError(f"A query holds at most {MAX_EXAMPLES} pictures.")
        images = self.collection.images.select_related("blob").in_bulk(ids)
        if len(images) < len(ids):
            raise InputError("The link names a picture that is not in this collection.")
        return [*(_held(images[image]) for image in ids), *(self._uploaded(*upload) for upload in uploads)]

    def _uploaded(self, key: str, token: str) -> Shown:
        urls = (
            reverse("search-picture", args=[self.collection.pk, token, size]) for size in ("thumb", "large")
        )
        return Shown(key, token, UPLOADS[key], token_blob(self.collection, token), *urls)

    @cached_property
    def ask(self) -> QueryInput:
        region = crops.region_of(self.params.get("region", "")) if self.examples else None
        return QueryInput(
            [example.blob for example in self.examples], cleaned(Options(self.params))["text"], region
        )

    @property
    def has_sketch(self) -> bool:
        return "sketch" in self.params

    @cached_property
    def chosen(self) -> Method:
        """As picked from the list, before any slider was moved."""
        default = SKETCH_METHOD if self.has_sketch else methods.DEFAULT
        try:
            named = methods.parse(self.params.get("method") or default)
            method = methods.parse(str(Method(named.parts)), self.params.get("rerank", named.rerank))
            method.check()
        except InputError as error:
            raise BadMethod(str(error)) from error
        for name in method.descriptors:
            if (
                name.startswith(methods.IMPORTED)
                and not self.collection.indexes.filter(descriptor=name).exists()
            ):
                raise BadMethod(
                    f"The collection has no vectors named {name}. Import them on its Indexes page."
                )
        return method

    @cached_property
    def sliders(self) -> dict[str, float]:
        moved = {key.removeprefix(WEIGHT): self.params[key] for key in self.params if key.startswith(WEIGHT)}
        return {key: _slider(key, str(value)) for key, value in moved.items()}

    @cached_property
    def named_method(self) -> Method:
        blend = "+".join(f"{key}:{at}" for key, at in self.sliders.items())
        return methods.parse(blend, self.chosen.rerank) if blend else self.chosen

    @cached_property
    def request(self) -> SearchRequest:
        """A radius or marks that are left in the address, and do not apply, are passed over."""
        options = cleaned(Options(self.params))
        method = texts.for_text(self.named_method) if self.ask.text else self.named_method
        request = SearchRequest(
            self.collection,
            method,
            options["top"] or DEFAULT_TOP,
            options["keywords"],
            filters.typed_bounds(self.params),
            radius=options["radius"] if len(method.parts) == 1 and method.parts[0].distance else None,
            strategy=self.params.get("strategy") or strategies.DEFAULT,
            relevant_first=False,
        )
        return replace(request, rounds=read_rounds(self.params.getlist("round"))) if self.ask else request


def _held(image: Image) -> Shown:
    return Shown("image", str(image.pk), image.name, picture_of(image), image.thumbnail_url, image.large_url)


def _slider(key: str, value: str) -> float:
    if not (value.isascii() and value.isdigit() and len(value) < 4 and int(value) <= 100):
        raise InputError(f"The weight of {key} must be a whole number from 0 to 100.")
    return int(value)
