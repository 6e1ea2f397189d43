from django.db import migrations, models


def hold_pictures(apps, editor):
    alias = editor.connection.alias
    blobs = apps.get_model("retrieval", "Blob").objects.using(alias)
    for snapshot in apps.get_model("judging", "Snapshot").objects.using(alias).defer("arrays").iterator(10):
        digests = {query["blob_id"] for query in snapshot.contents["queries"] if query["blob_id"]}
        snapshot.pictures.set(sorted(blobs.in_bulk(digests)))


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
