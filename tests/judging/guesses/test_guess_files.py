import csv
import io
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from judging.guesses.models import TopicGuesses
from judging.judgments.models import Judgment
from judging.judgments.recording import import_labels
from judging.pages.deletion import delete_study
from judging.scoring.snapshots import freeze
from judging.setup.services import withdraw_image
from judging.setup.topics import revise
from tests import builders
from tests.cbir_site.api.conftest import client_for
from tests.judging.exchange.test_ground_truth import add_run, scores
from tests.judging.guesses.conftest import by_folder, guessed


def rows_in(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def send(owner, study, text, **fields):
    file = SimpleUploadedFile("grades.txt", text.encode())
    answer = client_for(owner).post(f"/api/studies/{study.pk}/guesses/files", {"file": file, **fields})
    builders.run_jobs()
    return answer.json()


def test_the_exported_pairs_come_back_as_guesses_and_never_as_labels(owner_client, owner, study):
    truth, red = by_folder(study), study.topics.get(title="red")
    revise(red, owner, title="red", criteria='=SUM(1), "quoted"\nand more')
    judged = red.items.filter(pooled=True).first().image
    import_labels(red, {judged.pk: True}, "somebody")
    url = reverse("guesses-pairs", args=[study.pk])
    assert len(rows_in(owner_client.get(f"{url}?judged").getvalue())) == len(truth)
    rows, filled = rows_in(owner_client.get(url).getvalue()), io.StringIO()
    writer = csv.DictWriter(filled, rows[0])
    writer.writeheader()
    writer.writerows(row | {"grade": int(row["image"].startswith(row["topic title"]))} for row in rows)

    file = SimpleUploadedFile("filled.csv", filled.getvalue().encode())
    preview = owner_client.post(reverse("guesses-upload", args=[study.pk]), {"file": file}).url
    assert owner_client.get(preview).context["covered"] == {"guessed": len(truth) - 1, "pooled": len(truth)}
    assert (
        ">Look.</textarea>"
        in owner_client.post(preview, {"step": "look", "prompt": "Look."}, follow=True).text
    )
    as_labels = reverse("exchange-preview", args=[study.pk, preview.split("/")[-2]])
    assert owner_client.post(as_labels, {"step": "import"}).status_code == 400
    for _ in range(2):
        owner_client.post(preview, {"step": "import", "origin": "eye", "prompt": "Look."})
        builders.run_jobs()
    del truth["red", judged.name]
    assert guessed(study) == truth and Judgment.objects.count() == 1

    guesser = study.guessers.get()
    download = owner_client.get(reverse("guesser-export", args=[study.pk, guesser.pk]))
    files = zipfile.ZipFile(io.BytesIO(download.getvalue()))
    given = rows_in(files.read("model-labelled.csv"))
    assert {(row["topic"], row["image"]): float(row["model's guess"]) for row in given} == truth
    assert "Model: eye\nPrompt: Look." in files.read("about.txt").decode()
    labels = owner_client.get(reverse("exchange-export", args=[study.pk, "labels.csv"]))
    assert len(rows_in(labels.getvalue())) == 1


def test_a_further_file_adds_to_its_model_and_grades_need_a_level(owner, study):
    assert "unknown images" in send(owner, study, "red 0 red/3.jpg 1\nred 0 nothing.jpg 1")["error"]
    graded = "red 0 red/3.jpg 2\nred 0 red/4.jpg 1"
    assert "Choose from which grade" in send(owner, study, graded)["error"]
    assert send(owner, study, graded, preview=True)["guessed"] == 2 and not study.guessers.exists()
    send(owner, study, graded, model="eye", prompt="Look.", level=2)
    send(owner, study, "red 0 red/3.jpg 0\nblue 0 blue/3.jpg 1", model="eye")
    assert guessed(study) == {("red", "red/3.jpg"): 0, ("red", "red/4.jpg"): 0, ("blue", "blue/3.jpg"): 1}
    assert "another prompt" in send(owner, study, "red 0 red/5.jpg 1", model="eye", prompt="Stare.")["error"]


def test_guesses_follow_their_switch_a_withdrawn_image_and_deletion(owner, study):
    send(owner, study, "red 0 red/3.jpg 1\nred 0 red/4.jpg 1")
    api, url = client_for(owner), f"/api/studies/{study.pk}/guesses/{study.guessers.get().pk}"
    revision = study.topics.first().revision
    api.patch(url, {"counts": False}, "application/json")
    assert guessed(study) == {} and study.topics.first().revision > revision
    api.patch(url, {"counts": True}, "application/json")
    image = study.collection.images.get(name="red/3.jpg")
    for withdrawn, count in ((True, 1), (False, 2)):
        withdraw_image(study, image, withdrawn)
        builders.run_jobs()
        assert api.get(f"/api/studies/{study.pk}/guesses").json()["items"][0]["guessed"] == count
    delete_study(study, study.name)
    builders.run_jobs()
    assert not TopicGuesses.objects.exists()


def test_results_without_a_guess_are_counted_for_each_run(collection, owner):
    study = builders.bare_study(collection, owner, queries=1, folders=["red"], depth=4)
    add_run(study, owner, "red/1 red/2 red/3 red/4", "early")
    send(owner, study, "".join(f"red 0 red/{number}.jpg 1\n" for number in range(1, 5)))
    api = client_for(owner)
    assert "without a guess" not in str(scores(api, study)["caveats"])
    add_run(study, owner, "red/1 red/5 red/6 red/7", "late")
    import_labels(study.topics.get(), {study.images.get(name="red/5.jpg").pk: True}, "somebody")
    for asked in {}, {"snapshot": freeze(study, "now", owner).pk}:
        assert "some scores are too low: 50% for late." in str(scores(api, study, **asked)["caveats"])
