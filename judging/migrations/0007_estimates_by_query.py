from django.db import migrations
from django.db.models import F


def estimate_again(apps, schema_editor):
    """A large study's kept estimates lack those of its queries. A new revision has a job make them anew."""
    alias = schema_editor.connection.alias
    kept = apps.get_model("judging", "KeptEstimates").objects.using(alias)
    topics = apps.get_model("judging", "Topic").objects.using(alias)
    topics.filter(study__in=kept.values("study")).update(revision=F("revision") + 1)
    kept.all().delete()


class Migration(migrations.Migration):
    dependencies = [("judging", "0006_residual_members")]

    operations = [migrations.RunPython(estimate_again, migrations.RunPython.noop)]
