"""What a site holds, in a form that can be compared across databases and releases. It runs inside a site."""

import hashlib
import json

from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client

from judging.evaluation.measures import measure
from judging.judgments.models import Judgment
from judging.regions.models import Drawing
from judging.scoring.run_sets import run_set_of
from judging.scoring.snapshots import study_state_of
from judging.studies.models import Study
from retrieval.collections.models import Image


def every_row():
    """The count and a digest of the rows of each table."""
    digests = {}
    for model in apps.get_models(include_auto_created=True):
        rows = list(model._base_manager.order_by("pk").values_list())
        text = json.dumps(
            rows,
            sort_keys=True,
            default=lambda value: value.hex() if isinstance(value, bytes) else str(value),
        )
        digests[model._meta.label] = [len(rows), hashlib.sha256(text.encode()).hexdigest()]
    print(json.dumps(digests))


def what_people_made():
    """Must stay the same for a stored data folder, whatever the tables become."""
    studies = Study.objects.order_by("pk")
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username="owner"))

    def scores(run_set):
        return run_set.overall(measure("map")).round(9).tolist()

    judged = "item__topic__title", "item__image__name", "assessor__username", "verdict", "note", "source"
    made = {
        "images": {
            image.name: hashlib.sha256(image.blob.path.read_bytes()).hexdigest()[:8]
            for image in Image.objects.order_by("pk")
        },
        "members": [
            list(study.memberships.order_by("pk").values_list("user__username", "role")) for study in studies
        ],
        "criteria": [list(study.topics.values_list("title", "criteria")) for study in studies],
        "judgments": hashlib.sha256(
            repr(list(Judgment.objects.order_by("pk").values_list(*judged))).encode()
        ).hexdigest(),
        "drawings": [json.loads(drawing.shapes) for drawing in Drawing.objects.order_by("pk")],
        "scores": [scores(run_set_of(study)) for study in studies.filter(kind="relevance")],
        "snapshots": [
            scores(study_state_of(study, one).run_set) for study in studies for one in study.snapshots.all()
        ],
        "pages": [client.get(study.get_absolute_url(), follow=True).status_code for study in studies],
    }
    print(json.dumps(made))
