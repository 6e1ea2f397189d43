from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from cbir_common.admin import ReadOnly, thumbnail
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import STOPPED, Job
from retrieval.collections.models import Collection, Image


@admin.register(Collection)
class CollectionAdmin(ReadOnly):
    list_display = ["name", "image_count", "created"]
    search_fields = ["name"]


@admin.register(Image)
class ImageAdmin(ReadOnly):
    list_display = ["name", "picture", "title", "problem", "collection"]
    list_filter = ["collection"]
    list_select_related = ["collection"]
    search_fields = ["name"]
    readonly_fields = ["picture"]

    def picture(self, image: Image) -> str:
        return thumbnail(image.thumbnail_url)


@admin.register(Job)
class JobAdmin(ReadOnly):
    list_display = ["title", "state", "queue", "done", "total", "attempt", "owner", "created", "error"]
    list_filter = ["state", "queue", ("parent", admin.EmptyFieldListFilter)]
    list_select_related = ["owner"]
    search_fields = ["title", "error"]
    actions = ["retry", "cancel"]

    @admin.action(description="Try the selected jobs again")
    def retry(self, request: HttpRequest, selected: QuerySet[Job]) -> None:
        for job in selected.order_by("pk"):
            if Job.objects.filter(pk=job.pk, state__in=STOPPED).exists():
                jobs.retry(job)
        self.message_user(request, "Those that had failed or were cancelled are queued again.")

    @admin.action(description="Cancel the selected jobs")
    def cancel(self, request: HttpRequest, selected: QuerySet[Job]) -> None:
        for job in selected:
            jobs.cancel(job)
        self.message_user(request, "Those that were under way are cancelled.")
