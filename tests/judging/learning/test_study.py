import zipfile

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from PIL import Image

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.distance_lab.services import compare_tolerances
from judging.evaluation.measures import measure
from judging.exchange.exports import FILES, Exports
from judging.judgments.recording import Mark, import_labels, record
from judging.learning import residual
from judging.learning.models import Profile
from judging.learning.searching import save_marks
from judging.pages.deletion import delete_study
from judging.results import caveats
from judging.results.report import write_report
from judging.results.scope import Scope
from judging.runs import services as runs
from judging.runs import updates
from judging.scoring.run_sets import run_set_of
from judging.scoring.study_state import StudyState
from judging.setup import judges
from judging.setup.queries import add_queries
from judging.setup.services import create_study
from judging.studies.models import Query
from retrieval.indexes.services import ensure_indexes
from tests import builders
from tests.cbir_site.api.conftest import client_for


def search_under(client, topic):
    address = reverse("search", args=[topic.study.collection_id])
    return client.get(address, {"topic": topic.pk}).context


def test_nothing_is_indexed_or_learned_until_a_search_needs_it(collection, owner, owner_client):
    study = builders.make_study(collection, owner, [])
    topic, images = study.topics.get(title="red"), study.images.filter(name__in=["red/2.jpg", "red/3.jpg"])
    import_labels(topic, {image.pk: True for image in images}, "a file")
    builders.run_jobs()
    assert not Job.objects.filter(kind__regex="^(learning|index)").exists()
    assert search_under(owner_client, topic)["needed"] == "classic"
    ensure_indexes(collection, "classic")
    builders.run_jobs()
    assert not Profile.objects.exists()
    search_under(owner_client, topic)
    assert list(Profile.objects.values_list("version", "relevant", "method")) == [(1, 2, "classic")]


def test_a_search_gets_a_new_profile_just_when_what_it_learns_from_has_changed(judged, owner, owner_client):
    topic = judged.topics.get(title="red")
    first = search_under(owner_client, topic)["category"].profile
    updates.refresh_pools(judged)
    assert search_under(owner_client, topic)["category"].profile == first
    image = topic.items.filter(label=False).first().image_id
    record(topic, [(image, Mark("relevant"))], owner, "adjudication")
    second = search_under(owner_client, topic)["category"].profile
    assert (second.version, second.relevant) == (2, first.relevant + 1)


def test_the_page_of_profiles_has_them_learned_by_one_job(judged, owner_client):
    for _ in range(2):
        for _ in range(2):
            owner_client.get(reverse("feedback-profiles", args=[judged.pk]))
        builders.run_jobs()
    assert (Job.objects.filter(kind="learning.profile").count(), Profile.objects.count()) == (1, 3)


def test_feedback_follows_the_scale_and_its_threshold(collection, owner, owner_client):
    study = builders.make_study(collection, owner, scale=["No", "Near", "Good", "Best"], threshold=2)
    topic, ids = study.topics.get(title="red"), dict(study.images.values_list("name", "pk"))
    best, good, near = (ids[f"red/{number}.jpg"] for number in (2, 3, 4))
    record(topic, [(best, Mark("grade_3")), (near, Mark("grade_1"))], owner)
    save_marks(topic, {best: True, good: True, near: False}, owner)
    assert [topic.items.get(image=image).grade for image in (best, good, near)] == [3, 2, 1]
    residual.queue_feedback_runs(study, ["profile"], [], owner)
    builders.run_jobs()
    made = study.residuals.get().study
    training = made.topics.get().training
    assert (made.scale, made.threshold) == (study.scale, 2)
    assert (training.relevant, training.not_relevant) == ([best, good], [near])


@pytest.fixture
def with_feedback_runs(owner, owner_client, tmp_path):
    folder = builders.picture_folder(tmp_path / "hues", each=12)
    for number in range(12):
        (folder / "red" / f"copy-{number}.jpg").write_bytes(builders.picture_bytes("red", number))
    source = builders.make_study(builders.make_collection(folder, owner), owner, ["color"], depth=3)
    outside = runs.new_run(source, "outside", owner, finished=source.created)
    everything = list(source.images.values_list("pk", flat=True))
    runs.store_rankings(outside, {q.pk: (everything, -np.arange(48)) for q in runs.active_queries(source)})
    updates.refresh_pools(source)
    builders.label_by_folder(source)
    late = source.images.exclude(pk__in=source.topics.last().items.values("image")).last()
    add_queries(source, [Query(topic=source.topics.last(), name="unlabelled", blob=late.blob)], owner)
    runs.store_rankings(outside, {Query.objects.last().pk: (everything, -np.arange(48))})
    builders.run_jobs()
    ticked = {"kinds": list(residual.KINDS), "runs": [run.pk for run in source.runs.all()]}
    owner_client.post(reverse("feedback-runs", args=[source.pk]), ticked)
    builders.run_jobs()
    return source, source.residuals.get().study


def test_no_run_of_a_residual_study_is_scored_on_a_training_image_or_a_copy_of_one(with_feedback_runs, owner):
    source, study = with_feedback_runs
    runs.queue_runs(study, ["texture/graph"], owner)
    builders.run_jobs()
    for topic in study.topics.all():
        import_labels(topic, {image.pk: image.folder == topic.title for image in study.images}, "everything")
    run_set = run_set_of(study)
    names = ["profile", "profile weights", "outside", "classic", "color", "texture/graph"]
    assert [run.name for run in run_set.runs] == names
    for topic, table in zip(run_set.topics, run_set.tables, strict=True):
        labelled = source.topics.get(title=topic.title).items.filter(label__isnull=False)
        seen = set(study.images.filter(blob__in=labelled.values("image__blob")).values_list("pk", flat=True))
        seen.update(*(query.own_images for query in topic.queries.all()))
        assert seen == set(topic.training.images)
        assert seen.isdisjoint([*table.images.ravel(), *table.labelled])
        assert table.images.all()
    assert run_set.overall(measure("P_3"))[0] > 0.9
    assert run_set.runs[0].provenance["profiles"]["red"]["version"] == 1


def test_a_residual_study_is_judged_afresh_and_everything_it_gives_out_says_what_it_is(
    with_feedback_runs, owner, owner_client
):
    source, study = with_feedback_runs
    assert run_set_of(study).pool_judged == 0 < run_set_of(source).pool_judged
    builders.label_by_folder(study)
    builders.run_jobs()
    assert not Profile.objects.filter(topic__study=study).exists()
    scope = Scope(StudyState(study, run_set_of(study)), measure("map"))
    assert "Residual comparison" in write_report(scope)
    assert "Residual" in " ".join(caveats.of(scope))
    assert "Too few results" not in write_report(scope)
    assert "Residual" in client_for(owner).get(f"/api/studies/{study.pk}/scores").json()["statement"]
    for name in ("trec.zip", "task.zip"):
        with zipfile.ZipFile(FILES[name](Exports(scope.study_state))) as archive:
            assert name == "task.zip" or b"Residual comparison" in archive.read("notes.txt")
            count = sum(len(topic.training.images) for topic in study.topics.all())
            assert len(archive.read("training.csv").splitlines()) == 1 + count
    assert (
        b"What the runs learned from"
        in owner_client.get(reverse("feedback", args=[study.pk]), follow=True).content
    )
    with pytest.raises(InputError, match="residual study already"):
        residual.queue_feedback_runs(study, ["profile"], [], owner)
    with pytest.raises(InputError, match="would hold training images"):
        compare_tolerances(study, None, [0], owner)
    delete_study(source, source.name)
    assert b"labels of the study" in owner_client.get(reverse("feedback-runs", args=[study.pk])).content


def test_a_residual_study_names_a_run_left_too_short_and_trusts_nobody_who_was_set_aside(
    study, owner, owner_client
):
    outside = runs.new_run(study, "outside", owner, finished=study.created)
    first = list(study.images.values_list("pk", flat=True)[: study.depth])
    runs.store_rankings(outside, {q.pk: (first, -np.arange(len(first))) for q in runs.active_queries(study)})
    updates.refresh_pools(study)
    for topic in study.topics.all():
        import_labels(topic, dict.fromkeys(first[:5], True), "a file")
    judges.switch(judges.person(study, careless := User.objects.create_user("assessor-1")), counts=False)
    residual.queue_feedback_runs(study, ["profile weights"], [outside], owner)
    builders.run_jobs()
    made = study.residuals.get().study
    assert [judge.user for judge in made.judges.filter(counts=False)] == [careless]
    assert "so scored too low: outside." in owner_client.get(reverse("results", args=[made.pk])).text


def test_a_near_copy_of_a_training_image_is_left_out_of_the_topic_that_learned_from_it(owner, tmp_path):
    folder = builders.picture_folder(tmp_path / "hues")
    Image.open(folder / "red/5.jpg").resize((200, 150)).save(folder / "red/larger.jpg")
    Image.open(folder / "red/6.jpg").crop((3, 2, 93, 70)).save(folder / "red/trimmed.jpg")
    source = builders.make_study(builders.make_collection(folder, owner), owner, [], queries=1)
    ids = dict(source.images.values_list("name", "pk"))
    import_labels(source.topics.get(title="red"), {ids["red/5.jpg"]: True}, "a file")
    import_labels(
        source.topics.get(title="blue"), {ids["blue/5.jpg"]: True, ids["red/6.jpg"]: False}, "a file"
    )
    residual.queue_feedback_runs(source, ["profile"], [], owner)
    builders.run_jobs()
    study = source.residuals.get().study
    left_out = [study.images.filter(pk__in=topic.training.copies) for topic in study.topics.all()]
    assert [sorted(image.name for image in images) for images in left_out] == [
        ["blue/0.jpg", "red/trimmed.jpg"],
        ["red/0.jpg", "red/larger.jpg"],
    ]
    assert ids["red/larger.jpg"] not in run_set_of(study).tables[1].images


def test_a_topic_with_every_image_labelled_has_no_residual(judged, owner):
    first, *others = judged.topics.all()
    for topics in ([first], others):
        for topic in topics:
            import_labels(topic, {image.pk: image.folder == topic.title for image in judged.images}, "all")
        execute((job := residual.queue_feedback_runs(judged, ["profile"], [], owner)).pk)
        builders.run_jobs()
    assert [topic.title for topic in judged.residuals.get().study.topics.all()] == ["green", "red"]
    assert "none is left" in Job.objects.get(pk=job.pk).error


def findings(client, study):
    address = reverse("feedback", args=[study.pk])
    client.get(address)
    builders.run_jobs()
    return client.get(address)


def test_the_triangles_corners_are_the_runs_scores_and_one_click_pools_the_unjudged_mixes(
    owner_client, owner, tmp_path
):
    collection = builders.make_collection(builders.picture_folder(tmp_path / "hues", each=20), owner)
    study = builders.make_study(collection, owner, ["color"], depth=5)
    builders.label_by_folder(study)
    page = findings(owner_client, study)
    found = page.context["findings"]
    corner = found["mixes"].index([1, 0, 0])
    assert [topic["map"][corner] for topic in found["topics"]] == pytest.approx(
        run_set_of(study).per_topic(measure("map"))[0]
    )
    assert b"too few labels to say" in page.content
    assert page.context["unjudged_topics"] == 3

    owner_client.post(reverse("feedback-pool", args=[study.pk]))
    builders.run_jobs()
    assert b"They are in the pool" in findings(owner_client, study).content
    builders.label_by_folder(study)
    assert findings(owner_client, study).context["unjudged_topics"] == 0


def test_the_page_says_plainly_that_shuffled_labels_bring_no_gain(owner_client, owner, tmp_path):
    collection = builders.make_collection(builders.picture_folder(tmp_path / "hues", each=25), owner)
    study, random = builders.make_study(collection, owner, []), np.random.default_rng(0)
    for topic in study.topics.all():
        import_labels(topic, {image.pk: random.random() < 0.4 for image in study.images}, "chance")
    page = findings(owner_client, study)
    assert b"No real gain was found" in page.content
    assert page.context["findings"]["overall"]["over_equal"]["verdict"] == "none"
    assert not Job.objects.filter(state="queued").exists()


def test_an_experiment_charts_each_strategy_by_round(owner_client, judged):
    address = reverse("feedback-experiments", args=[judged.pk])
    owner_client.post(
        address,
        {"method": "color:0.1+shape:0.9", "strategies": ["rocchio", "graph"], "rounds": 2, "per_round": 2},
    )
    builders.run_jobs()
    page, found = owner_client.get(address), judged.experiments.get().findings
    assert np.shape(found["map"]) == (2, 3)
    assert found["map"][0][0] == found["map"][1][0] == found["unrefined"][0][0]
    assert found["map"][1][2] > found["unrefined"][1][2]
    assert b"gains most" in page.content


def test_an_experiment_that_marks_every_image_says_so(owner_client, judged):
    address = reverse("feedback-experiments", args=[judged.pk])
    owner_client.post(address, {"method": "color", "strategies": ["auto"], "rounds": 2, "per_round": 60})
    builders.run_jobs()
    assert b"Every relevant picture had been marked" in owner_client.get(address).content


def test_an_empty_study_has_every_page_and_takes_the_template_once(owner_client, collection, owner):
    study = create_study("empty", collection, owner)
    for name in ("feedback", "feedback-profiles", "feedback-runs", "feedback-experiments"):
        assert b'class="empty"' in owner_client.get(reverse(name, args=[study.pk])).content
    for _ in range(2):
        owner_client.post(reverse("feedback-template", args=[study.pk]))
    builders.run_jobs()
    assert study.topics.filter(criteria__contains="Not relevant:").count() == study.topics.count() == 6
