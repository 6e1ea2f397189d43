"""Assessors who do what the judging page does."""

import uuid

from django.contrib.auth.models import User
from django.test import Client

from judging.judgments.models import Assignment
from judging.setup.members import set_role


class Assessor:
    def __init__(self, study, name, role="assessor"):
        self.user = User.objects.create_user(name)
        set_role(study, self.user, role)
        self.client = Client()
        self.client.force_login(self.user)

    def page(self, topic, showing=()):
        url = f"/studies/{topic.study_id}/topics/{topic.pk}/judge/page"
        return self.client.post(url, {"showing": list(showing)}, "application/json").json()

    def send(self, marks):
        return self.client.post("/judge/marks", {"user": self.user.pk, "marks": marks}, "application/json")

    def judge_all(self, topic, decide=None):
        """Works until the queue is empty, and returns the images seen."""
        seen = []
        while tiles := self.page(topic)["tiles"]:
            images = [image_of(tile) for tile in tiles]
            verdicts = [(decide or by_folder)(topic, image) for image in images]
            assert self.send(list(map(mark, tiles, verdicts))).json() == {"refused": {}}
            seen += images
        return seen


def image_of(tile):
    return Assignment.objects.get(token=tile["tile"]).item.image


def mark(tile, verdict, **fields):
    return {"key": uuid.uuid4().hex, "tile": tile["tile"], "verdict": verdict, **fields}


def by_folder(topic, image):
    return "relevant" if image.folder == topic.title else "not_relevant"


def always(verdict):
    return lambda topic, image: verdict
