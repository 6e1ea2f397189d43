import pytest

from judging.exchange.names import Names, query_ids
from judging.studies.models import Query, Topic

NAMES = [
    "cats/1.jpg",
    "dogs/1.jpg",
    "dogs/2.jpg",
    "dogs/2.png",
    "dogs/old rex.JPG",
    "007.jpg",
    "7.jpg",
    "é%20.jpg",
]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("cats/1.jpg", ["cats/1.jpg"]),
        ("cats/1", ["cats/1.jpg"]),
        ("2.png", ["dogs/2.png"]),
        ("old%20rex", ["dogs/old rex.JPG"]),
        ("C:\\photos\\Cats\\1.jpg", ["cats/1.jpg"]),
        ("007", ["007.jpg"]),
        ("e\u0301%2520.jpg", ["é%20.jpg"]),
        ("1.jpg", ["cats/1.jpg", "dogs/1.jpg"]),
        ("dogs/2", ["dogs/2.jpg", "dogs/2.png"]),
        ("cats/2.png", []),
        ("cats/1.png", []),
    ],
)
def test_an_id_finds_what_it_can_mean(text, meant):
    names = Names((name, place) for place, name in enumerate(NAMES))
    assert [NAMES[place] for place in sorted(names.find(text))] == meant


def test_query_ids_are_distinct_paths_that_stay_inside_their_folder():
    topics = [Topic(title=title) for title in ("#1 red roses", "..", "..")]
    queries = [Query(pk=pk, topic=topic, name="a/b c.jpg") for pk, topic in enumerate(topics)]
    assert list(query_ids(queries).values()) == ["_1_red_roses/b_c.jpg", "_/b_c.jpg", "_/2-b_c.jpg"]
