from django.contrib import admin
from django.urls import reverse

from cbir_common.admin import ReadOnly, thumbnail
from judging.judgments.models import Judgment
from judging.regions.models import Drawing
from judging.runs.models import Run
from judging.studies.models import Judge, Membership, Query, Study, Topic


@admin.register(Study)
class StudyAdmin(ReadOnly):
    list_display = ["name", "kind", "collection", "depth", "label_rule", "created"]
    list_filter = ["kind", "collection"]
    search_fields = ["name"]


@admin.register(Membership)
class MembershipAdmin(ReadOnly):
    list_display = ["user", "study", "role"]
    list_filter = ["role", "study"]


@admin.register(Judge)
class JudgeAdmin(ReadOnly):
    list_display = ["__str__", "study", "counts", "rulings_count", "created"]
    list_filter = ["counts", "study"]
    list_select_related = ["user", "study"]


@admin.register(Topic)
class TopicAdmin(ReadOnly):
    list_display = ["title", "study", "criteria_version", "revision"]
    list_filter = ["study"]
    search_fields = ["title", "criteria"]
    fields = ["study", "title", "criteria", "criteria_version", "counts_from", "revision", "created"]


@admin.register(Query)
class QueryAdmin(ReadOnly):
    list_display = ["name", "picture", "topic", "withdrawn"]
    list_filter = ["topic__study", "withdrawn"]

    def picture(self, query: Query) -> str:
        if not query.blob_id:
            return query.text
        return thumbnail(
            reverse("topic-example", args=[query.topic.study_id, query.topic_id, query.blob_id, "thumb"])
        )


@admin.register(Run)
class RunAdmin(ReadOnly):
    list_display = ["name", "study", "finished", "withdrawn"]
    list_filter = ["study", "withdrawn"]
    exclude = ["hue"]


@admin.register(Judgment)
class JudgmentAdmin(ReadOnly):
    list_display = ("created", "picture", "image", "topic", "verdict", "assessor", "source", "note")
    fields = (*list_display, "origin", "criteria_version", "seconds")
    list_filter = ["verdict", "source", "item__topic__study", "assessor"]
    list_select_related = ["assessor", "item__image", "item__topic"]
    search_fields = ["item__image__name", "item__topic__title", "note", "assessor__username", "origin"]

    def picture(self, judgment: Judgment) -> str:
        return thumbnail(judgment.item.image.thumbnail_url)

    def image(self, judgment: Judgment) -> str:
        return judgment.item.image.name

    def topic(self, judgment: Judgment) -> str:
        return judgment.item.topic.title


@admin.register(Drawing)
class DrawingAdmin(ReadOnly):
    list_display = ["created", "picture", "sheet__image", "sheet__study", "author", "done"]
    list_filter = ["done", "sheet__study", "sheet__assessor"]
    list_select_related = ["sheet__assessor", "sheet__image", "sheet__study"]
    search_fields = ["sheet__image__name", "sheet__origin", "sheet__assessor__username"]

    def picture(self, drawing: Drawing) -> str:
        return thumbnail(drawing.sheet.image.thumbnail_url)

    def author(self, drawing: Drawing) -> str:
        return drawing.sheet.author
