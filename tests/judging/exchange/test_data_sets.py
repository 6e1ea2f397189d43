"""A study as one archive, and the same study from it."""

import io
import json
import zipfile

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.commands import evaluate
from judging.guesses import services as guesses
from judging.guesses.models import Guesser
from judging.judgments.marks import Mark
from judging.judgments.models import PoolItem
from judging.judgments.recording import import_labels, record
from judging.pages.arrivals import remove_stopped
from judging.pooling.services import choose_strategy
from judging.setup import topics
from judging.setup.query_sets import QueryRow, add_query_set
from judging.setup.services import create_study, withdraw_image
from judging.studies.models import Study, current_criteria
from retrieval.collections.catalogue import Record, add_images
from retrieval.collections.models import Collection
from retrieval.collections.services import create_collection
from tests import builders
from tests.cbir_site.api.conftest import client_for
from tests.judging.exchange import test_ground_truth
from tests.judging.exchange.test_ground_truth import send
from tests.judging.judgments.assessors import Assessor, by_folder
from tests.judging.results.made_up import add_run, judged_study

MEASURES = ["map", "nDCG@5", "bpref", "N-S", "AP_trapezoid"]


@pytest.fixture
def api(owner):
    return client_for(owner)


def archive_of(api, study, **options):
    url = f"/api/studies/{study.pk}/data-set"
    api.post(url, {"licence": "CC BY 4.0"} | options, "application/json")
    builders.run_jobs()
    return api.get(url).getvalue()


def members(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def start(api, archive, **options):
    return api.post("/api/data-sets", {"file": SimpleUploadedFile("set.zip", archive)} | options).json()


def imported(api, archive, **options):
    job = start(api, archive, **options)
    builders.run_jobs()
    builders.run_jobs()  # and what follows any change, such as planning
    return Study.objects.get(pk=api.get(f"/api/jobs/{job['id']}").json()["result"]["study_id"])


def figures(api, study):
    """All that the API says of the scores, without the ids."""
    found = []
    for name in MEASURES:
        said = api.get(f"/api/studies/{study.pk}/scores", {"measure": name}).json()
        runs = [
            {key: list(value.values()) if isinstance(value, dict) else value for key, value in run.items()}
            | {"id": run["id"] == said["best"]}
            for run in said["runs"]
        ]
        found.append([runs, *(said[key] for key in ("pool", "judged", "limits", "caveats"))])
    return found


@pytest.mark.parametrize("way", ["pictures", "catalogue", "same collection"])
def test_an_imported_study_shows_the_same_figures(api, collection, owner, way):
    study = judged_study(collection, owner, [("my run", lambda query: query.pk % 3), ("poor", 4)], depth=6)
    example = study.images.last().blob_id
    topics.revise(
        study.topics.first(), owner, title="blue sky", criteria="=Blue,\n“deep”", examples=[example]
    )
    send(api, study, "red 0 red/3.jpg 1\nred 0 red/2.jpg junk\n", complete=True)
    withdraw_image(study, study.images.get(name="green/3.jpg"))
    builders.label_by_folder(study)
    archive = archive_of(api, study, pictures=way == "pictures")
    copy = imported(api, archive, **{"collection_id": collection.pk} if way == "same collection" else {})
    assert figures(api, copy) == figures(api, study)
    assert list(copy.topics.values_list("title", "criteria")) == list(
        study.topics.values_list("title", "criteria")
    )
    assert current_criteria(copy.topics.first()).examples.count() == (way == "pictures")
    assert "Licence: CC BY 4.0" in copy.description
    assert list(copy.collection.owners.all()) == [owner]
    pictured = {"pictures": 23, "catalogue": 0, "same collection": 24}
    assert copy.images.exclude(blob=None).count() == pictured[way]
    add_run(copy, "later", 9)
    assert not copy.topics.get(title="red").items.filter(pooled=True, grade=None).exists()


def test_a_graded_study_of_typed_queries_keeps_its_grades_and_scores_without_a_site(
    api, collection, owner, tmp_path, capsys
):
    study = create_study("Shop", collection, owner, scale=["No", "Partly", "Yes"], threshold=2, depth=5)
    add_query_set(study, [QueryRow("red", id="q 1", tags=["warm"]), QueryRow("blue", id="7%")], owner)
    add_query_set(study, [QueryRow(f"A long caption{', and more' * 12}")], owner)
    add_run(study, "good")
    add_run(study, "poor", 2)
    for topic in study.topics.all():
        import_labels(topic, {image.pk: image.pk % 3 for image in study.images}, "grades")
    archive = archive_of(api, study)
    copy = imported(api, archive, name="Theirs")
    assert figures(api, copy) == figures(api, study)
    assert (copy.name, copy.scale, copy.threshold, copy.topic_word) == ("Theirs", study.scale, 2, "query")
    assert list(copy.topics.values_list("queries__tags", flat=True)) == [["warm"], [], []]
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    evaluate.main(
        [*map(str, [tmp_path / "qrels.txt", *sorted(tmp_path.glob("runs/*"))]), "-m", "map", "--json"]
    )
    means = [run["mean"]["map"] for run in json.loads(capsys.readouterr().out)["runs"].values()]
    assert means == pytest.approx([run["score"] for run in figures(api, study)[0][0]])


@pytest.mark.parametrize("strategy", ["full", "assisted"])
def test_a_partly_judged_study_keeps_its_estimates_and_judging_can_go_on(api, study, strategy):
    choose_strategy(study, strategy)
    builders.run_jobs()
    assessor = Assessor(study, "assessor")
    for topic in study.topics.all():
        order = [item.image for item in topic.items.filter(pooled=True).order_by("priority")]
        marks = [(image.pk, Mark(by_folder(topic, image))) for image in order[:7]]
        record(topic, [*marks, (order[7].pk, Mark("cannot_judge"))], assessor.user, "blind")
    builders.run_jobs()
    before = figures(api, study)
    assert before[0][3] == "interval"
    copy = imported(api, archive_of(api, study))
    assert figures(api, copy) == before
    topic = copy.topics.first()
    judged = set(study.topics.first().items.filter(needed=0).values_list("image__name", flat=True))
    offered = {image.name for image in Assessor(copy, "another").judge_all(topic)}
    assert offered
    assert not offered & judged


def test_an_unknown_result_does_not_become_an_image_named_unknown(api, collection, owner):
    collection.images.filter(name="red/2.jpg").update(name="red/Unknown-1.jpg")
    study = builders.bare_study(collection, owner, queries=1, folders=["red"], depth=4)
    test_ground_truth.add_run(study, owner, "gone red/3")
    send(api, study, "red 0 red/Unknown-1.jpg 1\nred 0 red/3.jpg 1\n")
    assert test_ground_truth.values(api, imported(api, archive_of(api, study))) == [0.25]


def test_guesses_travel_apart_from_the_labels(api, collection, owner):
    study = judged_study(collection, owner)
    add_run(study, "dinov2", 9)
    topic = study.topics.first()
    images = np.array(topic.items.filter(grade=None).order_by("image").values_list("image", flat=True))
    guesses.save(
        guesser := Guesser(study=study, source="endpoint", name="Seer", model="DINOv2-tuned", url="hush")
    )
    guesses.store(guesser, [guesses.Said(topic.pk, 1, images, np.full(len(images), 0.7, np.float32))])
    builders.run_jobs()
    archive = archive_of(api, study)
    labelled = PoolItem.objects.exclude(grade=None)
    assert len(members(archive)["labels.txt"].splitlines()) == labelled.count()
    assert b"hush" not in b"".join(members(archive).values())
    copy = imported(api, archive)
    assert figures(api, copy) == figures(api, study)
    assert "shares a network with dinov2" in str(figures(api, copy))
    assert labelled.filter(topic__study=copy).count() == labelled.filter(topic__study=study).count()
    assert copy.guessers.get(name="Seer").guesses.get().arrays[1].tolist() == pytest.approx(
        [0.7] * len(images)
    )


def test_the_archive_names_no_assessor_and_holds_no_secret(api, collection, owner):
    urls = [
        "https://a.test/1.jpg",
        "https://a.test/2.jpg?key=hush",
        "https://u:hush@a.test/3.jpg",
        "/hush/4.jpg",
    ]
    add_images(
        collection.pk, [Record(f"web{at}", url, "Seen", {"cost": "hush"}) for at, url in enumerate(urls)]
    )
    study = judged_study(
        collection, owner, [("zelda_run", 0)], folders=["red"], description="Thanks to Zelda."
    )
    assessor, topic, image = Assessor(study, "zelda"), study.topics.first(), study.images.first()
    study.runs.update(provenance={"file": "hush"})
    record(topic, [(image.pk, Mark("relevant", note="hush"))], assessor.user)
    import_labels(topic, {image.pk: 1}, "hush's labels")
    topics.revise(topic, owner, title=topic.title, criteria="If in doubt, ask zelda.")
    files = members(archive_of(api, study, account="Trained for a day."))
    everything = b"".join([*files.values(), *map(str.encode, files)]).lower()
    assert [word for word in (b"zelda", b"hush", b"owner", urls[0].encode()) if word in everything] == [
        urls[0].encode()
    ]
    said = files["README.md"].decode()
    assert all(part in said for part in ("CC BY 4.0", "Trained for a day.", "1 assessor gave", "2 imports"))
    topic.queries.update(tags=["for Zelda"])
    archive_of(api, study)
    made = Job.objects.filter(title="Make the data set").latest("pk")
    assert made.result["summary"].endswith("may still be in it: see “for Zelda”.")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "dataset.json",
            lambda text: text.replace(b'"version": 1', b'"version": 2'),
            "dataset.json: version",
        ),
        ("topics.jsonl", lambda text: text + b"{", "topics.jsonl, line 4: Invalid JSON"),
        ("topics.jsonl", lambda text: text * 2, "has the topic “blue” twice"),
        ("pictures/1.jpg", lambda text: b"none", "pictures/1.jpg cannot be used"),
        ("images.jsonl", lambda text: text.replace(b"red/0", b"x"), "unknown image red/0.jpg"),
        ("labels.txt", lambda text: text.replace(b" 1\n", b" 2\n"), "grade 2"),
        ("runs/2-poor.txt", lambda text: text + b"lost Q0 red/1.jpg 1 1 poor\n", "unknown queries"),
    ],
)
def test_a_damaged_archive_is_refused_and_leaves_nothing(api, collection, owner, name, change, cause):
    files = members(archive_of(api, judged_study(collection, owner)))
    answer = start(api, zipped(files | {name: change(files[name])}))
    while job := Job.objects.filter(state="queued").first():
        execute(job.pk)
    assert cause in (answer["error"] or api.get(f"/api/jobs/{answer['id']}").json()["error"])
    remove_stopped()
    builders.run_jobs()
    assert (Study.objects.count(), Collection.objects.count()) == (1, 1)


def test_a_study_is_hidden_while_it_arrives_and_a_cancelled_import_can_be_tried_again(api, collection, owner):
    study = judged_study(collection, owner)
    rezipped = zipped({f"folder/{name}": one for name, one in members(archive_of(api, study)).items()})
    job = Job.objects.get(pk=start(api, rezipped)["id"])
    while not Job.objects.filter(kind="import.labels", state="done").exists():
        execute(Job.objects.filter(state="queued").first().pk)
    administrator = client_for(User.objects.create_superuser("administrator"))
    assert administrator.get("/api/studies").json()["count"] == 1
    assert administrator.get(f"/api/studies/{Study.objects.latest('pk').pk}").status_code == 404
    jobs.cancel(job)
    remove_stopped()
    jobs.retry(job)
    builders.run_jobs()
    [_, copy] = Study.objects.order_by("pk")
    assert figures(api, copy) == figures(api, study)


def test_the_pages_make_an_archive_and_refuse_a_collection_without_its_images(
    owner_client, collection, owner
):
    study = judged_study(collection, owner)
    url, take_in = reverse("data-set", args=[study.pk]), reverse("data-set-import")
    assert "Kept" in owner_client.post(url, {"licence": " ", "account": "Kept"}).text
    owner_client.post(url, {"licence": "CC0"})
    builders.run_jobs()
    assert "Download the archive" in owner_client.get(url).text
    archive = owner_client.get(reverse("data-set-download", args=[study.pk])).getvalue()
    assert "no data set" in owner_client.post(take_in, {"file": SimpleUploadedFile("a.zip", b"x")}).text
    empty = create_collection("empty", owner)
    owner_client.post(take_in, {"file": SimpleUploadedFile("a.zip", archive), "collection": empty.pk})
    while job := Job.objects.filter(state="queued").first():
        execute(job.pk)
    remove_stopped()
    assert "does not fit the collection “empty”" in owner_client.get(take_in).text
    assert Collection.objects.filter(pk=empty.pk, deleted=False).exists()
