from django.db import migrations, models


def hold_pictures(apps, editor):
    alias = editor.connection.alias
    blobs = apps.get_model("retrieval", "Blob").objects.using(alias)
    Snapshot = apps.get_model("judging", "Snapshot")
    Held = Snapshot.pictures.through
    for snapshot in Snapshot.objects.using(alias).defer("arrays").iterator(10):
        digests = {query["blob_id"] for query in snapshot.contents["queries"] if query["blob_id"]}
        held = (Held(snapshot=snapshot, blob_id=digest) for digest in sorted(blobs.in_bulk(digests)))
        Held.objects.using(alias).bulk_create(held)


class Migration(migrations.Migration):
    dependencies = [("judging", "0008_replays")]
    operations = [
        migrations.AddField(
            "snapshot",
            "pictures",
            models.ManyToManyField(
                "retrieval.blob", help_text="Its queries', which outlive their topic.", related_name="+"
            ),
        ),
        migrations.RunPython(hold_pictures, migrations.RunPython.noop),
    ]
