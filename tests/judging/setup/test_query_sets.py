import uuid

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from judging.setup import queries, topics
from judging.setup.outside_ids import query_ids, query_names
from judging.setup.query_files import read_lines, read_sheet
from judging.setup.query_sets import QueryRow, add_query_set
from judging.setup.services import create_study
from judging.studies.models import Query, Study
from retrieval.collections.models import Blob
from tests.builders import picture_bytes, run_jobs

SHEET = 'id,text,tags\nq1,red shoes,shoes;red\nq2,"hats, wide",\nq3,Red Shoes,shoes\n'


@pytest.fixture
def empty(collection, owner):
    return create_study("shop", collection, owner)


def add(study, sheet):
    return add_query_set(study, read_sheet(sheet.encode(), "queries.csv"), None)


def drop(client, study, files):
    sent = [SimpleUploadedFile(name, content) for name, content in files.items()]
    form = {"upload": uuid.uuid4(), "last": "yes", "files": sent, "names": list(files)}
    return client.post(reverse("topics-upload", args=[study.pk]), form, HTTP_ACCEPT="application/json")


def test_each_typed_query_is_a_topic_and_keeps_its_id_in_runs_and_qrels(empty):
    before = Job.objects.count()
    first, second, third = add(empty, SHEET).new
    assert [topic.title for topic in empty.topics.all()] == ["red shoes", "hats, wide", "Red Shoes (2)"]
    assert (first.tags, third.text, empty.topic_word) == (["shoes", "red"], "Red Shoes", "query")
    assert list(query_ids(Query.objects.all()).values()) == ["q1", "q2", "q3"]
    assert query_names(empty).one("q2") == second.pk
    assert query_names(empty, as_topics=True).one("q3") == third.topic_id
    assert Job.objects.count() == before


def test_an_id_wins_over_a_text_that_looks_like_it(empty):
    seven, _ = add(empty, "id,text\n7,boots\n8,7\n").new
    assert query_names(empty, as_topics=True).one("7") == seven.topic_id


def test_importing_again_adds_only_new_queries_ids_and_tags(empty):
    add_query_set(empty, read_lines("red shoes\n\n  red   shoes \nboots"), None)
    plan = add(empty, SHEET)
    assert (len(plan.new), len(plan.amended)) == (2, 1)
    assert (add(empty, SHEET).new, add(empty, SHEET).amended) == ([], {})
    assert list(Query.objects.values_list("outside_id", "tags"))[:2] == [("q1", ["shoes", "red"]), ("", [])]


def test_rows_of_one_topic_share_it_across_batches(empty, monkeypatch):
    monkeypatch.setattr(queries, "AT_ONCE", 2)
    add(empty, "Picture;Topic;Criteria\nred/0.jpg;Red;\nblue/0;Blue;\nred/1.jpg;red;Mostly red.\n")
    red = empty.topics.get(title="Red")
    assert [query.copies for query in red.queries.all()] == [
        [empty.images.get(name=name).pk] for name in ("red/0.jpg", "red/1.jpg")
    ]
    assert (red.criteria_versions.get().text, empty.topic_word) == ("Mostly red.", "topic")


def test_a_trec_topic_file_needs_no_header():
    [row] = read_sheet(b"156493\tdo goldfish, or carp, grow\n", "topics.tsv")
    assert (row.id, row.text) == ("156493", "do goldfish, or carp, grow")


@pytest.mark.parametrize(
    ("sheet", "problem"),
    [
        ("id,text\nq1,boots\nq1,hats", "line 3: the id q1 already stands for “boots”"),
        ("id,text\na b,boots\na%20b,hats", "the id a%20b already stands for “boots”, as a b"),
        ("id,text\nq1,boots\nq2,", "line 3: .* has neither"),
        ("text,picture\nboots,red/0.jpg", "has both"),
        ("picture\nnowhere.jpg", "“nowhere.jpg” is neither"),
        ("picture\n0.jpg", "could be"),
        ("id,text\n../up,boots", "cannot be an id"),
        ("text\n" + "x" * 501, "at most 500 characters"),
        ("text,topic,criteria\na,T,one\nb,T,two", "other criteria"),
        ("name,colour\nboots,red", "a column “text” or “picture”. It has “name”, “colour”"),
        ("id,text\n", "no queries"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_added(empty, sheet, problem):
    with pytest.raises(InputError, match=problem):
        add(empty, sheet)
    assert not empty.topics.exists()


def test_too_many_topics_are_refused_before_any_picture_is_stored(empty, owner_client, monkeypatch):
    monkeypatch.setattr(topics, "MAX_TOPICS", 2)
    before = Blob.objects.count()
    answer = drop(owner_client, empty, {f"topic {n}/q.jpg": picture_bytes(seed=100 + n) for n in range(3)})
    assert (answer.status_code, "at most 2 topics" in answer.text) == (400, True)
    assert (Blob.objects.count(), empty.topics.count()) == (before, 0)


def test_a_dropped_sheet_is_shown_before_it_counts_and_counts_once(empty, owner_client):
    before = Blob.objects.count()
    files = {"set/queries.csv": b"id,picture\np1,new.jpg\n", "set/new.jpg": picture_bytes(seed=100)}
    preview = drop(owner_client, empty, files).json()["go"]
    assert "Add 1 query" in owner_client.get(preview).text
    assert (Blob.objects.count(), empty.topics.count()) == (before, 0)
    for _ in range(2):
        owner_client.post(preview)
    assert Query.objects.get().blob.path.read_bytes() == files["set/new.jpg"]


def test_another_table_among_the_pictures_is_only_skipped(empty, owner_client):
    drop(owner_client, empty, {"red/q.jpg": picture_bytes(seed=100), "red/notes.csv": b"who,when\nme,May"})
    assert Query.objects.get().topic.title == "red"


def test_a_refused_list_comes_back_in_its_field(study, owner_client):
    page = owner_client.post(reverse("topics-paste", args=[study.pk]), {"lines": "<b>hats"}, follow=True)
    assert "cannot search by text" in page.text
    assert "&lt;b&gt;hats\n</textarea>" in page.text


def test_picked_pictures_build_no_index_until_somebody_asks(empty, owner_client):
    picked = {"image": [image.pk for image in empty.images.filter(name__endswith="/0.jpg")]}
    owner_client.post(reverse("topics-pick", args=[empty.pk]), picked)
    run_jobs()
    assert (empty.topics.count(), Study.objects.get().topic_word) == (3, "query")
    assert not empty.collection.indexes.exists()
    assert owner_client.get(reverse("topics", args=[empty.pk])).context["unchecked"] == 3
    page = owner_client.post(reverse("topics-copies", args=[empty.pk]))
    run_jobs()
    assert owner_client.get(page.url).context["unchecked"] == 0


def test_the_list_finds_filters_and_sorts(empty, owner_client):
    add_query_set(empty, [QueryRow(text="été", id="q9", tags=["Größe"])], None)
    add(empty, SHEET)

    def listed(**params):
        return [
            one.title for one in owner_client.get(reverse("topics", args=[empty.pk]), params).context["page"]
        ]

    assert listed(find="shoes RED", order="newest") == ["Red Shoes (2)", "red shoes"]
    assert listed(find="q2") == ["hats, wide"]
    assert (listed(tag="Größe"), listed(tag="none")) == (["été"], [])
