"""Labels from outside: what the preview says, and each import as a judge."""

import gzip
import json
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.judgments.marks import Mark
from judging.judgments.models import Judgment, PoolItem
from judging.judgments.recording import record
from judging.setup.services import change_settings, withdraw_image
from tests import builders
from tests.judging.judgments.assessors import Assessor

LABELS = "red 0 red/1.jpg 1\nred 0 red/2.jpg 1\nred 0 blue/1.jpg 0\nred 0 blue/2.jpg -1\n"
FIRST = {"red/1.jpg": True, "red/2.jpg": True, "blue/1.jpg": False}
OTHERS = "red 0 red/1.jpg 1\nred 0 red/2.jpg 0\nred 0 red/3.jpg 1\n"
GRADED = "".join(f"red 0 red/{number}.jpg {grade}\n" for number, grade in enumerate([0, 1, 1, 2, 3], 1))


@pytest.fixture
def bare(collection, owner):
    return builders.bare_study(collection, owner, queries=1, folders=["red", "blue"], depth=10)


@pytest.fixture
def send(owner_client, bare):
    return lambda text, **form: upload(owner_client, bare, text, **form)


def upload(client, study, text, **form):
    file = SimpleUploadedFile("qrels.txt", text if isinstance(text, bytes) else text.encode())
    return client.post(reverse("exchange-labels", args=[study.pk]), {"file": file} | form, follow=True)


def choose(preview, **form):
    return preview.client.post(preview.request["PATH_INFO"], {"step": "look"} | form, follow=True)


def confirm(preview, **form):
    answer = preview.client.post(preview.request["PATH_INFO"], form)
    for job in Job.objects.filter(key__startswith="import:", state="queued"):
        execute(job.pk)
    assert not Job.objects.filter(state="failed").exists()
    return answer


def labels():
    return dict(PoolItem.objects.exclude(label=None).values_list("image__name", "label"))


def imports(study):
    return dict(study.judges.values_list("origin", "counts"))


def fates(preview):
    total = preview.context["total"]
    return [total[fate] for fate in ("new", "same", "reversed", "unjudged")]


def switch(client, study, origin, **form):
    client.post(reverse("team-judges", args=[study.pk]), {"judge": study.judges.get(origin=origin).pk} | form)


@pytest.mark.parametrize(
    "text",
    [
        LABELS,
        LABELS + LABELS,
        gzip.compress(LABELS.encode(), mtime=0),
        "\ufeffMy labels;;\r\nCategory;File name;Relevant\r\n"
        "RED;red/1;yes\r\nred;red/2;Y\r\n;;\r\nred;blue/1;No\r\nred;blue/2;\r\n",
        "image,label\nred/1.jpg,1\nred/2.jpg,1.0\nblue/1.jpg,not_relevant\nblue/2.jpg,-1\n",
        "qid\tcid\tscore\nred\tred/1\t1\nred\tred/2\t1\nred\tblue/1\t0\n",
        "query,docid,rating\nred,red/1,2\nred,red/2,2\nred,blue/1,0\nred,blue/2,\nblue,,\n",
        json.dumps({"red": {name: int(label) for name, label in FIRST.items()}}),
    ],
)
def test_labels_arrive_with_their_source(send, bare, owner, text):
    confirm(send(text, topic=bare.topics.first().pk), origin="2019 study")
    assert labels() == FIRST
    recorded = Judgment.objects.values_list("item__topic__title", "source", "origin", "assessor")
    assert list(recorded) == [("red", "import", "2019 study", owner.pk)] * 3


def test_an_import_into_the_wrong_topic_is_taken_back_and_the_queue_returns(study, owner_client):
    topic, assessor = study.topics.get(title="red"), Assessor(study, "assessor")
    work = assessor.page(topic)["left"]
    rows = "".join(f"{image.name},{int(image.folder == 'blue')}\n" for image in study.images)
    confirm(upload(owner_client, study, "image,label\n" + rows, topic=topic.pk))
    imported = labels()
    assert (len(imported), assessor.page(topic)["tiles"]) == (24, [])
    switch(Assessor(study, "researcher", "researcher").client, study, "qrels.txt")
    assert (labels(), len(assessor.page(topic)["tiles"])) == ({}, work)
    switch(owner_client, study, "qrels.txt", restore="")
    assert (labels(), assessor.page(topic)["tiles"]) == (imported, [])


def test_a_second_file_of_one_name_is_a_second_judge(send, bare):
    confirm(send(LABELS))
    preview = send(OTHERS)
    assert "this one will be “qrels.txt (2)”" in preview.text
    assert fates(preview) == [1, 1, 0, 1]
    confirm(preview, origin="qrels.txt")
    assert labels() == {"red/1.jpg": True, "red/3.jpg": True, "blue/1.jpg": False}
    assert imports(bare) == {"qrels.txt": True, "qrels.txt (2)": True}


def test_replacing_an_import_is_a_choice_that_can_be_undone(send, bare, owner_client):
    confirm(send(LABELS))
    first = bare.judges.get().pk
    preview = choose(send(OTHERS), replaces=first)
    assert (fates(preview), labels()) == ([1, 1, 1, 1], FIRST)
    assert "has 1 label that this import lacks" in preview.text
    confirm(preview, replaces=first)
    assert labels() == {"red/1.jpg": True, "red/2.jpg": False, "red/3.jpg": True}
    switch(owner_client, bare, "qrels.txt (2)")
    switch(owner_client, bare, "qrels.txt", restore="")
    assert labels() == FIRST


def test_the_preview_knows_of_rulings_and_withdrawn_images(send, bare, owner):
    ruled, withdrawn = (bare.images.get(name=name) for name in ("red/1.jpg", "red/2.jpg"))
    record(bare.topics.first(), [(ruled.pk, Mark("not_relevant"))], owner, "adjudication")
    withdraw_image(bare, withdrawn)
    preview = send(LABELS)
    assert fates(preview) == [1, 1, 0, 0]
    assert "On 1 picture, other judges or a ruling will prevail" in preview.text
    assert "1 of the labels is for a withdrawn picture" in preview.text


@pytest.mark.parametrize("rule", ["majority", "any", "all"])
def test_the_preview_foretells_every_change_of_a_label(send, bare, rule):
    change_settings(bare, label_rule=rule)
    names, chance = sorted(bare.images.values_list("name", flat=True)), random.Random(0)
    for number in range(5):
        text = "".join(f"red 0 {name} {chance.randrange(2)}\n" for name in chance.sample(names, 16))
        form = {"replaces": bare.judges.filter(counts=True).first().pk} if number > 2 else {}
        before, preview = labels(), choose(send(text), **form)
        confirm(preview, **form)
        after = labels()
        new, _, reversed_, _ = fates(preview)
        assert new == len(after.keys() - before.keys())
        assert reversed_ == sum(before[name] != after[name] for name in before.keys() & after.keys())
        unjudged = (before.keys() | {line.split()[2] for line in text.splitlines()}) - after.keys()
        assert fates(preview)[3] == len(unjudged)


def test_confirming_or_sending_the_same_labels_twice_imports_them_once(send, bare):
    preview = send(LABELS)
    assert [confirm(preview, origin=name).status_code for name in ("qrels.txt", "other")] == [302, 302]
    again = send(LABELS)
    assert "holds all of these labels already" in again.text
    confirm(again)
    assert (imports(bare), Judgment.objects.count()) == ({"qrels.txt": True}, 3)


def test_grades_become_yes_or_no_only_by_a_choice(send):
    preview = send(GRADED)
    for shown in ("1 with grade 0", "2 with grade 1", "1 with grade 2", "1 with grade 3"):
        assert shown in preview.text
    for form in ({}, {"level": 4}):
        assert (confirm(preview, **form).status_code, labels()) == (400, {})
    total = choose(preview, level=2).context["total"]
    assert (total["relevant"], total["not_relevant"]) == (2, 3)
    confirm(preview, level=2)
    assert labels() == {f"red/{number}.jpg": number > 3 for number in range(1, 6)}


def test_the_preview_accounts_for_every_line(send):
    more = "red 0 lost.jpg 1\nwho 0 red/4.jpg 1\nred/0.jpg 0 red/1.jpg 1\n"
    preview = send(LABELS + more).context["preview"]
    assert [preview[part] for part in ("size", "unjudged", "unknown", "merged")] == [3, 1, 2, 1]


def test_a_grade_that_splits_the_queries_of_a_topic_cannot_be_chosen(send):
    preview = send(GRADED + "red/0.jpg 0 red/5.jpg 2\n")
    assert "line 6: an earlier line gives “red/5.jpg”" in confirm(preview, level=3).text
    confirm(preview, level=2)
    assert labels()["red/5.jpg"] is True


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topic,image,label\nred,red/1.jpg,1\nred,red/2.jpg,maybe\n", "line 3: the label “maybe”"),
        ("topic,image,label\nred,red/1.jpg,1\nred/0.jpg,red/1,0\n", "line 3: an earlier line gives “red/1”"),
        ("image,label\nred/1.jpg,1\n", "the topic is missing"),
        ("topic,image,opinion\nred,red/1.jpg,1\n", "opinion"),
        ("red 0 red/1.jpg -1\n", "holds no labels"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(send, text, message):
    refusal = send(text)
    assert (refusal.status_code, message in refusal.text) == (400, True)


@pytest.mark.parametrize(("others", "count"), [("all", 24), ("pooled", 8)])
def test_folder_names_become_labels(owner_client, bare, others, count):
    red, url = bare.topics.first(), reverse("exchange-folders", args=[bare.pk])
    assert f'name="folder-{red.pk}" value="red"' in owner_client.get(url).text
    confirm(owner_client.post(url, {f"folder-{red.pk}": "Green", "others": others}, follow=True))
    found = labels()
    assert len(found) == count
    assert {name for name, label in found.items() if label} == {f"green/{n}.jpg" for n in range(8)}
