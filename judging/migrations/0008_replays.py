"""A replay's curves were the result of its job."""

from django.db import migrations, models
from django.utils import timezone


def keep_replays(apps, editor):
    Job, Study, Replay = map(apps.get_model, ("retrieval.Job", "judging.Study", "judging.Replay"))
    alias = editor.connection.alias
    done = Job.objects.using(alias).filter(kind="replay.study", state="done")
    latest = {job.params["study_id"]: job for job in done.order_by("pk")}
    for study in Study.objects.using(alias).filter(pk__in=latest):
        job = latest[study.pk]
        Replay.objects.using(alias).create(study=study, results=job.result, made=job.finished)
    done.update(result={})


class Migration(migrations.Migration):
    dependencies = [("judging", "0007_estimates_by_query"), ("retrieval", "0005_job_names")]
    operations = [
        migrations.CreateModel(
            "Replay",
            [
                ("study", models.OneToOneField("judging.study", models.CASCADE, primary_key=True, serialize=False)),
                ("results", models.JSONField()),
                ("made", models.DateTimeField(default=timezone.now)),
            ],
        ),
        migrations.RunPython(keep_replays, migrations.RunPython.noop),
    ]
