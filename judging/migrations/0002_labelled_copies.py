from django.db import migrations, models
from django.db.models import F


def guess_again(apps, schema_editor):
    """Release 1.0 also took different shots of a scene for copies, so its guesses are made anew.

    Until then they count as labelled: the topic's follower sees that, cuts the pool and queues the check.
    """
    queries = apps.get_model("judging", "Query").objects.using(schema_editor.connection.alias)
    topics = apps.get_model("judging", "Topic").objects.using(schema_editor.connection.alias)
    queries.filter(keeps_near_copies=False).update(keeps_near_copies=None)
    guessed = queries.filter(keeps_near_copies=None, near_copies__isnull=False).exclude(near_copies=[])
    topics.filter(pk__in=guessed.values("topic")).update(revision=F("revision") + 1)
    guessed.update(labelled_copies=F("near_copies"), near_copies=None)


class Migration(migrations.Migration):
    dependencies = [("judging", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="query",
            name="labelled_copies",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="Near copies that count after all, because they have a label.",
            ),
        ),
        migrations.AlterField(
            model_name="query",
            name="keeps_near_copies",
            field=models.BooleanField(
                blank=True,
                help_text="What a researcher decided, which settles it. Null until one has.",
                null=True,
            ),
        ),
        migrations.RunPython(guess_again, migrations.RunPython.noop),
    ]
