import re
from contextlib import suppress

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, migrations

TIFF_OR_16_BIT_PNG = re.compile(rb"II|MM|\x89PNG.{20}\x10", re.DOTALL)
INGEST = "retrieval.collections.ingest."


def move_lists_to_rows(apps, schema_editor):
    alias = schema_editor.connection.alias
    jobs = apps.get_model("retrieval", "Job").objects.using(alias)
    SkippedFile = apps.get_model("retrieval", "SkippedFile")
    collections = set(apps.get_model("retrieval", "Collection").objects.using(alias).values_list("pk", flat=True))
    # An ingest that has not ended has its lists in its batches.
    unended = jobs.filter(kind=f"{INGEST}add_batch").exclude(parent__state="done")
    for pk in list((jobs.filter(kind=f"{INGEST}ingest") | unended).filter(state="done").values_list("pk", flat=True)):
        job = jobs.get(pk=pk)
        skipped, collection = job.result.get("skipped", []), int((job.parent or job).scope.partition(":")[2] or 0)
        if collection in collections:
            common = {"collection_id": collection, "job_id": job.parent_id or pk, "created": job.finished or job.created}
            SkippedFile.objects.using(alias).bulk_create(SkippedFile(**skip, **common) for skip in skipped)
        jobs.filter(pk=pk).update(result=job.result | {"skipped": len(skipped)})


def forget_deep_thumbnails(apps, schema_editor):
    """Some were black, white or negative. They are made again when they are next shown."""
    if schema_editor.connection.alias != DEFAULT_DB_ALIAS:  # a backup of PostgreSQL is making its tables
        return
    for thumbnail in (settings.DATA_DIR / "thumbnails").glob("*/*/*.jpg"):
        original = settings.DATA_DIR / "images" / thumbnail.parent.name / thumbnail.stem
        with suppress(FileNotFoundError), original.open("rb") as file:
            if TIFF_OR_16_BIT_PNG.match(file.read(32)):
                thumbnail.unlink()


class Migration(migrations.Migration):
    dependencies = [("retrieval", "0003_skipped_files")]

    # Looking through the thumbnails can take a while, and needs no lock.
    atomic = False

    operations = [
        migrations.RunPython(forget_deep_thumbnails, migrations.RunPython.noop),
        migrations.RunPython(move_lists_to_rows, atomic=True),
    ]
