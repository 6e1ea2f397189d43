"""A small site with one of everything, in which every name is markup."""

import uuid
from dataclasses import dataclass
from io import BytesIO

from django.contrib.auth.models import Permission, User

from cbir_common.jobs.models import Job
from cbir_site.accounts import invitations, people
from judging.exchange import guess_files
from judging.exchange.data_sets.exporting import Publication, queue_archive
from judging.exchange.earlier_labels import stage_folders
from judging.judgments import queue, recording
from judging.learning import analysis
from judging.regions import drawing
from judging.regions import queue as sheets
from judging.regions.classes import add_classes
from judging.regions.measuring import queue_measuring
from judging.regions.models import Sheet
from judging.runs.models import Engine, Run
from judging.scoring.snapshots import freeze
from judging.setup import members, services
from judging.studies.models import Query, Topic
from retrieval.collections.models import Image
from retrieval.indexes.services import ensure_indexes
from retrieval.search.inputs.uploads import picture_token
from tests import builders
from tests.judging.regions.conftest import Person

MARKUP = "<i id=hostile>\"'%{x}"


@dataclass
class World:
    people: dict
    arguments: dict
    """For URLs, by parameter."""
    special: dict
    """Those that differ, by the start of the URL's name."""

    def arguments_for(self, name):
        overrides = [values for start, values in self.special.items() if name.startswith(start)]
        return self.arguments | {key: value for values in overrides for key, value in values.items()}


def build_world(folder):
    names = ("outsider", "assessor", "colleague", "researcher", "owner")
    users = {name: User.objects.create_user(name) for name in names}
    users["administrator"] = User.objects.create_superuser("administrator")
    owner, assessor = users["owner"], users["assessor"]
    for name in ("owner", "outsider"):
        users[name].user_permissions.add(Permission.objects.get(codename="add_collection"))
    elsewhere = builders.make_collection(
        builders.picture_folder(folder / "other", 1, 50), users["outsider"], "other"
    )
    services.create_study("other", elsewhere, users["outsider"])

    collection = builders.make_collection(
        builders.picture_folder(folder / "hues", 6), owner, f"hues {MARKUP}"
    )
    ensure_indexes(collection, ["rgb", "classic/geometry"], owner)
    study = builders.make_study(collection, owner, depth=8, assessors_per_image=2, description=MARKUP)
    regions = services.create_study(
        f"spots {MARKUP}", collection, owner, kind="regions", assessors_per_image=2
    )
    for one in (study, regions):
        for name, role in {
            "assessor": "assessor",
            "colleague": "assessor",
            "researcher": "researcher",
        }.items():
            members.set_role(one, users[name], role)
    _judge(study, assessor, users["colleague"])
    sheet = _draw(regions, owner, assessor, users["colleague"])
    topic = study.topics.first()
    draft = stage_folders(study, {topic.pk: topic.title})
    guesses = guess_files.stage(study, MARKUP, BytesIO(b"red 0 red/3.jpg 1"))
    _rename_as_markup()
    queue_archive(study, Publication(MARKUP, MARKUP), owner)
    builders.run_jobs()
    analysis.current(study, owner)
    builders.run_jobs()
    people.create_token(owner, MARKUP)

    image, query = collection.images.order_by("pk").first(), topic.queries.first()
    tile = topic.assignments.filter(assessor=assessor).first().token
    engine = Engine.objects.create(
        study=study, name=MARKUP, url="http://127.0.0.1:9/?q={{query}}", results_path="hits", id_path="id"
    )
    arguments = {
        "collection_id": collection.pk,
        "image_id": image.pk,
        "study_id": study.pk,
        "topic_id": topic.pk,
        "query_id": query.pk,
        "digest": query.blob_id,
        "run_id": study.runs.first().pk,
        "snapshot_id": freeze(study, MARKUP, owner, MARKUP).pk,
        "job_id": Job.objects.filter(scope=collection.scope).earliest("pk").pk,
        "user_id": assessor.pk,
        "token_id": owner.tokens.get().pk,
        "secret": invitations.invite("member", owner, study=study, role="assessor"),
        "engine_id": engine.pk,
        "guesser_id": study.guessers.create(
            source="endpoint", name=MARKUP, model=MARKUP, prompt=MARKUP, url="http://models.invalid/v1"
        ).pk,
        "judge_id": study.judges.create(origin=MARKUP).pk,
        "token": tile,
        "page": "judging",
        "size": "thumb",
        "name": "qrels.txt",
    }
    special = {
        "regions": {
            "study_id": regions.pk,
            "topic_id": regions.topics.first().pk,
            "run_id": regions.runs.get().pk,
            "image_id": sheet.image_id,
            "token": sheet.token,
        },
        "api:regions": {"study_id": regions.pk},
        "exchange-preview": {"token": draft.token},
        "guesses-preview": {"token": guesses},
        "search-picture": {"token": picture_token(collection, image.blob)},
    }
    return World(users, arguments, special)


def _judge(study, assessor, colleague):
    for topic in study.topics.all():
        for user in (assessor, colleague):
            marks = []
            for at, tile in enumerate(queue.next_page(user, topic)[:-2]):
                relevant = (tile.item.image.folder == topic.title) != (user == colleague and at == 0)
                verdict = "cannot_judge" if at == 1 else "relevant" if relevant else "not_relevant"
                marks.append((tile.token, recording.Mark(verdict, note=MARKUP if at == 1 else "", seconds=2)))
            recording.record_blind(user, marks)


def _draw(study, owner, assessor, colleague):
    add_classes(study, "spot", owner)
    shape = {"topic": study.topics.get().pk, "box": [10, 10, 50, 40]}
    sheet = sheets.next_sheet(study, assessor)
    for one in (sheet, Sheet.objects.create(study=study, image=sheet.image, assessor=colleague)):
        assert not drawing.record(one, [drawing.Save(uuid.uuid4(), [shape], True)])
    found = {
        "images": [{"id": 1, "file_name": sheet.image.name}],
        "categories": [{"id": 1, "name": "spot"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [11, 10, 40, 30], "score": 0.9}],
    }
    assert Person(study, owner).bring("detections", found).error == ""
    queue_measuring(study.runs.get(), 0.5, owner)
    return sheet


def _rename_as_markup():
    for model, field in (
        (Topic, "title"),
        (Topic, "criteria"),
        (Query, "name"),
        (Run, "name"),
        (Image, "name"),
    ):
        for row in model.objects.all():
            model.objects.filter(pk=row.pk).update(**{field: f"{getattr(row, field)} {MARKUP}"})
