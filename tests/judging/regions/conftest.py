import io
import json
import uuid
import zipfile

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.regions.classes import add_classes
from judging.regions.models import Sheet
from judging.setup.members import set_role
from judging.setup.services import create_study


class Person:
    """Uses a region study through its pages."""

    def __init__(self, study, user):
        self.study, self.user, self.client = study, user, Client()
        self.client.force_login(user)

    def url(self, name, *args):
        return reverse(f"regions-{name}", args=[self.study.pk, *args])

    def get(self, name, *args, **query):
        return self.client.get(self.url(name, *args), query)

    def post(self, name, /, *args, **fields):
        return self.client.post(self.url(name, *args), fields)

    def next_sheet(self, **fields):
        address = self.post("next", **fields).url
        return Sheet.objects.get(token=address.split("/")[2]) if address.startswith("/draw/") else None

    def save(self, sheet, *shapes, done=True, key=None):
        topic = self.study.topics.first().pk
        drawn = [{"topic": topic} | (each if isinstance(each, dict) else {"box": each}) for each in shapes]
        body = {
            "user": self.user.pk,
            "marks": [{"key": key or uuid.uuid4().hex, "shapes": drawn, "done": done}],
        }
        return self.client.post(reverse("regions-drawings", args=[sheet.token]), body, "application/json")

    def upload(self, holds, content, file_name="file.json", name=""):
        """Returns the preview. `content` is bytes, JSON, or for a zip the bytes or text of each file."""
        if file_name.endswith(".zip") and isinstance(content, dict):
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                for member, data in content.items():
                    archive.writestr(member, data)
            content = packed.getvalue()
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        sent = self.post("import", holds=holds, name=name, files=SimpleUploadedFile(file_name, data))
        return self.client.get(sent.url)

    def answer(self, preview, **changes):
        """Sends the preview's form as a browser would."""
        shown, fields = preview.context, {"stated": []}
        for each in shown["questions"]:
            fields[each["key"]] = fields[f"shown-{each['key']}"] = each["guess"].answer
            fields["stated"] += [each["key"]] * each["stated"]
        fields |= {"name": shown["name"], "seen": shown.get("seen", "")}
        return self.client.post(preview.wsgi_request.get_full_path(), fields | changes)

    def accept(self, preview):
        """Returns the import's job, once it has run."""
        assert preview.status_code == 200, preview.context["error"]
        assert self.answer(preview).status_code == 302
        execute(Job.objects.latest("pk").pk)
        return Job.objects.latest("pk")

    def bring(self, *what, **options):
        return self.accept(self.upload(*what, **options))

    def export(self, source="truth:", kind="coco", **more):
        return b"".join(self.get("export", source=source, format=kind, **more).streaming_content)


@pytest.fixture
def region_study(collection, owner):
    study = create_study("spots", collection, owner, kind="regions")
    add_classes(study, "spot\n\nstripe", owner)
    return study


@pytest.fixture
def lead(region_study, owner):
    return Person(region_study, owner)


@pytest.fixture
def assessors(region_study):
    users = [User.objects.create_user(f"assessor-{number}") for number in (1, 2)]
    for user in users:
        set_role(region_study, user, "assessor")
    return [Person(region_study, user) for user in users]
