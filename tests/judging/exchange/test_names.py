import pytest

from cbir_common.errors import InputError
from cbir_common.trec_ids import decode_id
from judging.evaluation.names import Names, UnknownName
from judging.setup.outside_ids import query_ids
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
    assert [NAMES[place] for place in sorted(names.find(decode_id(text), text))] == meant


@pytest.mark.parametrize(
    ("known", "text", "meant"),
    [
        ("cats/1.jpg", "dogs/1.jpg", ""),
        ("cats/1.jpg", "dogs/1", ""),
        ("cats/1.jpg", "train/1.jpg", ""),
        ("cats/1.jpg", "labels/train/dogs/1", ""),
        ("cats/images/1.jpg", "dogs/images/1.jpg", ""),
        ("cats/images/1.jpg|dogs/images/2.jpg", "dogs/labels/1", ""),
        ("1.jpg|dogs/2.jpg", "dogs/1.jpg", ""),
        ("1.jpg|cats/1.jpg", "1", "1.jpg"),
        ("cats/1.jpg", "export/labels/train/1", "cats/1.jpg"),
        ("cats/1.jpg", "obj_Train_data/cats/1", "cats/1.jpg"),
        ("cats/1.jpg", "images/1.jpg", "cats/1.jpg"),
        ("set/images/val/a.jpg", "predict/labels/a", "set/images/val/a.jpg"),
        ("images/train/a.jpg|images/val/a.jpg", "labels/val/a", "images/val/a.jpg"),
        ("train/images/a.jpg|valid/images/a.jpg", "valid/labels/a", "valid/images/a.jpg"),
        ("train/a.jpg", "labels/val/a", ""),
        ("images\\3fa4c2d1-a.jpg", "a", "images\\3fa4c2d1-a.jpg"),
        ("boats/old boat (2).jpg", "/data/upload/4/12345678-old_boat_2.jpg", "boats/old boat (2).jpg"),
        ("a.jpg", "labels/3fa4c2d1__a", "a.jpg"),
        ("3fa4c2d1-a.jpg|9b0e77aa-a.jpg", "a", "3fa4c2d1-a.jpg|9b0e77aa-a.jpg"),
        ("3fa4c2d1-a.jpg|a.jpg", "a", "a.jpg"),
        ("3fa4c2d1-a.jpg", "9b0e77aa-a.jpg", ""),
        ("a.jpg", "20240131-a.jpg", ""),
        ("a.jpg", "a.flipped", ""),
        ("0012.jpg", "12", "0012.jpg"),
        ("0012.jpg|12.jpg", "0012", "0012.jpg"),
        ("0012.jpg|12.jpg", "12", "12.jpg"),
        ("a.jpg", "a.png", "a.jpg"),
    ],
)
def test_a_tool_may_rearrange_names_but_another_folder_is_another_picture(known, text, meant):
    known = known.split("|")
    names = Names(((name, place) for place, name in enumerate(known)), converted=True)
    assert "|".join(known[place] for place in sorted(names.find(text))) == meant


def test_a_refusal_names_the_candidates():
    names = Names((name, place) for place, name in enumerate(NAMES))
    with pytest.raises(InputError, match=r"image 1 could be cats/1.jpg or dogs/1.jpg"):
        names.one("1")
    with pytest.raises(UnknownName, match=r"unknown image cats/2.jpg \(the nearest name is dogs/2.jpg"):
        names.one("cats/2.jpg")


def test_query_ids_are_distinct_paths_that_stay_inside_their_folder():
    topics = [Topic(title=title) for title in ("#1 red roses", "..", "..")]
    queries = [Query(pk=pk, topic=topic, name="a/b c.jpg") for pk, topic in enumerate(topics)]
    assert list(query_ids(queries).values()) == ["_1_red_roses/b_c.jpg", "_/b_c.jpg", "_/2-b_c.jpg"]
