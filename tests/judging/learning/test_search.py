import json
from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from cbir_common.errors import InputError
from judging.judgments.models import Judgment
from judging.learning.profile_jobs import change_learning
from retrieval.indexes.models import Index
from retrieval.indexes.services import ensure_indexes
from tests import builders


def ids_of(study):
    return dict(study.collection.images.values_list("name", "pk"))


def search(client, study, **params):
    params.setdefault("image", ids_of(study)["red/0.jpg"])
    return client.get(reverse("search", args=[study.collection_id]), params).context


def folders(page):
    return [hit.image.folder for hit in page["hits"]]


def green_marks(study):
    ids = ids_of(study)
    return ",".join(str(mark) for n in (1, 2, 3, 4) for mark in (ids[f"green/{n}.jpg"], -ids[f"red/{n}.jpg"]))


def test_marks_rerank_the_page_move_the_weights_and_are_not_judgments(owner_client, judged):
    before = Judgment.objects.count()
    page = search(owner_client, judged, round=green_marks(judged), top=5)
    assert folders(page).count("green") == 4
    assert page["feedback"].weights[1] != page["feedback"].weights[0]
    assert Judgment.objects.count() == before


def test_a_later_round_overrules_an_earlier_and_undo_takes_it_back(owner_client, judged):
    image = ids_of(judged)["blue/1.jpg"]
    page = search(owner_client, judged, round=[image, -image])
    assert page["feedback"].verdicts() == {image: False}
    undone = owner_client.get(reverse("search", args=[judged.collection_id]) + page["undo_link"])
    assert undone.context["feedback"].verdicts() == {image: True}


def test_a_bad_address_says_what_is_wrong(owner_client, judged):
    for params, problem in [
        ({"round": "3,x"}, "not a whole number"),
        ({"round": "999999"}, "not in this collection"),
        ({"round": ",".join(map(str, range(1000)))}, "at most 900 marks"),
        ({"round": "3", "strategy": "magic"}, "no feedback strategy"),
        ({"topic": "999999"}, "no profile"),
    ]:
        assert problem in search(owner_client, judged, **params)["problem"]


def test_marks_work_with_a_reranking_and_with_a_distance(owner_client, judged, owner):
    ensure_indexes(judged.collection, "rgb@jeffrey~0.01", owner)
    builders.run_jobs()
    for method in ("classic/graph", "rgb@jeffrey~0.01"):
        assert "green" in folders(
            search(owner_client, judged, round=green_marks(judged), method=method, top=5)
        )


def test_saved_marks_are_judgments_that_are_not_blind(owner_client, judged):
    topic, ids = judged.topics.get(title="green"), ids_of(judged)
    marks = {"topic": topic.pk, "round": [f"{ids['blue/1.jpg']},-{ids['blue/2.jpg']}"]}
    owner_client.post(reverse("save-marks", args=[judged.collection_id]), marks)
    assert set(
        Judgment.objects.filter(source="open").values_list("item__topic", "item__image", "verdict")
    ) == {
        (topic.pk, ids["blue/1.jpg"], "relevant"),
        (topic.pk, ids["blue/2.jpg"], "not_relevant"),
    }


def test_a_category_uses_its_newest_profile_and_overrules_the_sliders(owner_client, judged):
    topic = judged.topics.get(title="blue")
    page = search(owner_client, judged, topic=topic.pk, top=6, **{"weight.shape": 100})
    assert str(page["search"].method) == topic.profiles.get().method
    assert folders(page).count("blue") >= 5


def test_the_querys_category_is_recognised_and_results_are_grouped(owner_client, judged):
    page = search(owner_client, judged, image=ids_of(judged)["green/7.jpg"], topic="auto", group="on")
    assert page["category"].profile.topic.title == page["sections"][0].title == "green"
    assert {hit.image.folder for _, hit in page["sections"][0].hits} == {"green"}
    assert sorted(rank for section in page["sections"] for rank, _ in section.hits) == list(range(1, 25))


def test_many_categories_are_learned_by_a_job_and_found_by_name(owner_client, judged, monkeypatch):
    monkeypatch.setattr("judging.learning.categories.LEARNED_AT_ONCE", 2)
    assert search(owner_client, judged, topic="auto")["categories"].job.active
    builders.run_jobs()
    page = search(owner_client, judged, topic="auto", find="gree")
    assert (page["categories"].job, page["category"].profile.topic.title) == (None, "red")
    assert [topic.title for topic in page["category_choices"]["topics"]] == ["green"]


def test_images_of_no_topic_are_browsed_as_unsure(owner_client, collection, owner):
    builders.label_by_folder(builders.make_study(collection, owner, folders=["red", "green"], depth=20))
    ensure_indexes(collection, "classic")
    builders.run_jobs()
    page = owner_client.get(reverse("categories", args=[collection.pk]), {"category": "unsure"}).context
    assert {image.folder for image, _ in page["sections"][0][2]} == {"blue"}
    assert [len(group.places) for group in page["groups"].values()] == [8, 8, 8]


def test_after_a_new_fit_the_old_model_is_set_aside_and_learned_again(owner_client, judged):
    topic, index = judged.topics.get(title="blue"), Index.objects.get(descriptor="color")
    search(owner_client, judged, topic=topic.pk)
    index.folder.rename(index.folder.with_name("refitted"))
    Index.objects.filter(pk=index.pk).update(fit_key="refitted")
    page = search(owner_client, judged, topic=topic.pk)
    assert (page["category"].profile.version, bool(page["search"].model)) == (2, True)


def test_an_assessor_gets_categories_only_once_they_are_shared_and_cannot_save_marks(
    reader_client, judged, owner
):
    topic = judged.topics.first()
    assert "not open to you" in search(reader_client, judged, topic=topic.pk)["problem"]
    assert "groups" not in reader_client.get(reverse("categories", args=[judged.collection_id])).context
    change_learning(judged, "classic", True)
    assert search(reader_client, judged, topic=topic.pk)["category"].profile.topic == topic
    reader_client.post(reverse("save-marks", args=[judged.collection_id]), {"topic": topic.pk, "round": "1"})
    assert not Judgment.objects.filter(source="open").exists()


def command(tmp_path, *flags):
    call_command("search", "hues", tmp_path / "hues/red/0.jpg", "--json", *flags, stdout=(out := StringIO()))
    return json.loads(out.getvalue())["queries"]["0.jpg"]


def test_the_command_puts_relevant_marks_first_and_leaves_the_others_out(collection, tmp_path):
    hits = command(
        tmp_path, "--relevant", "blue/1.jpg", "--relevant", "blue/2.jpg", "--not-relevant", "red/1.jpg"
    )
    names, scores = [hit["name"] for hit in hits], [hit["score"] for hit in hits]
    assert sorted(names[:2]) == ["blue/1.jpg", "blue/2.jpg"]
    assert (len(names), "red/1.jpg" in names, scores) == (23, False, sorted(scores, reverse=True))
    with pytest.raises(InputError, match="no image named “1"):
        command(tmp_path, "--relevant", "1.jpg")
    with pytest.raises(InputError, match="both relevant and not"):
        command(tmp_path, "--relevant", "red/1.jpg", "--not-relevant", "red/1.jpg")
