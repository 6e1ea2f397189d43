"""The demo's study of typed queries and grades: did synonyms improve a shop's keyword search?"""

from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import product
from random import Random
from typing import NamedTuple

from cbir_common.jobs.work import Work
from cbir_site.demo import products
from cbir_site.demo.sources import JUDGE, Source, stored
from judging.exchange.outside_runs import accept_runs, stage_runs
from judging.judgments.recording import import_labels
from judging.setup.queries import add_queries
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Query, Question, Study
from retrieval.collections.catalogue import Record

SOURCE = Source(
    "Demo: shop",
    "The catalogue of a made-up shop, drawn by Relevue. "
    "Nobody judged the demo's grades: they follow from each product's kind, colour and pattern.",
)
TITLE = "Demo: did the shop's search get better?"
ABOUT = (
    "Shoppers type “blue mug”, but a title may say “Navy cup”. "
    "See where the new search's synonyms help and hurt, on typed queries with graded results."
)
SCALE = ["Wrong", "Close", "Exact"]
CRITERIA = (
    "Exact: just what was asked for. Close: that product in another colour or pattern. Wrong: the rest."
)
DEPTH = 10

COLOURS = {
    "red": "#d63c3c",
    "blue": "#2f62b8",
    "green": "#3d9463",
    "yellow": "#f0bc2e",
    "orange": "#ea7a30",
    "pink": "#ee8fb4",
}
PATTERNS = ("plain", "striped", "dotted")
# What a title may say in place of the shopper's word.
SHOP_WORDS = {
    "red": "cherry",
    "blue": "navy",
    "green": "forest",
    "yellow": "mustard",
    "orange": "rust",
    "pink": "rose",
    "striped": "breton",
    "dotted": "polka-dot",
    "mug": "cup",
    "shirt": "tee",
    "bag": "tote",
}
QUERIES = (
    *("blue mug", "yellow umbrella", "red shirt", "striped bag", "green lamp", "dotted socks", "pink bag"),
    *("striped shirt", "yellow mug", "blue socks", "red umbrella", "dotted mug", "green bag", "orange lamp"),
    *("blue striped shirt", "green umbrella", "yellow dotted bag", "pink socks", "striped lamp", "red lamp"),
)
# Like a real list, it has gaps and a mistake: rose and rust are not red.
SYNONYMS = {word: [SHOP_WORDS[word]] for word in SHOP_WORDS.keys() - {"orange", "pink"}}
SYNONYMS["red"] += ["rose", "rust"]
SEARCHES: dict[str, Mapping[str, Sequence[str]]] = {"Old search": {}, "New search": SYNONYMS}


class Product(NamedTuple):
    sku: str
    title: str
    colour: str
    pattern: str
    kind: str

    def grade(self, query: str) -> int:
        *wishes, kind = query.split()
        return 0 if kind != self.kind else 2 if set(wishes) <= {self.colour, self.pattern} else 1


def _stock() -> list[Product]:
    chance, stock = Random("shop"), []
    chance.shuffle(all_traits := list(product(COLOURS, PATTERNS, products.SHAPES)))
    for number, traits in enumerate(all_traits, 101):
        words = [chance.choice([word, SHOP_WORDS.get(word, word)]) for word in traits if word != "plain"]
        title = " ".join(words)
        stock.append(Product(f"P{number}", title[0].upper() + title[1:], *traits))
    return stock


def _run_file(stock: Sequence[Product], synonyms: Mapping[str, Sequence[str]]) -> BytesIO:
    """A keyword search: products rank by how many of the query's words their titles have."""
    lines = []
    for number, query in enumerate(QUERIES, 1):
        meanings = [{word, *synonyms.get(word, ())} for word in query.split()]
        hits = {
            one.sku: sum(bool(words & set(one.title.lower().split())) for words in meanings) for one in stock
        }
        found = sorted(filter(hits.get, hits), key=lambda sku: -hits[sku])
        lines += [f"q{number} Q0 {sku} {rank} {1 / rank} shop\n" for rank, sku in enumerate(found, 1)]
    return BytesIO("".join(lines).encode())


def make(work: Work) -> Study:
    stock = _stock()
    records = [
        Record(
            one.sku, title=one.title, digest=stored(products.draw(one.kind, COLOURS[one.colour], one.pattern))
        )
        for one in stock
    ]
    files = [(f"{name}.txt", _run_file(stock, synonyms)) for name, synonyms in SEARCHES.items()]
    with work.transaction():
        collection, ids = SOURCE.fill(records)
        study = create_study(
            TITLE,
            collection,
            None,
            description=ABOUT,
            question=Question.ENGINE,
            depth=DEPTH,
            scale=SCALE,
            threshold=2,
        )
        drafts = []
        for number, text in enumerate(QUERIES, 1):
            topic = create_topic(study, text, CRITERIA)
            drafts.append(Query(topic=topic, name=text, text=text, outside_id=f"q{number}"))
            import_labels(topic, {ids[one.sku]: one.grade(text) for one in stock}, JUDGE)
        add_queries(study, drafts, None)
        accept_runs(study, stage_runs(study, files), list(SEARCHES), None)
    return study
