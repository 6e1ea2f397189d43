"""Jobs were known by the module path of their function, which any move would break."""

from django.db import migrations, models

NAMES = {
    "cbir_site.demo.build": "demo.build",
    "retrieval.collections.ingest.ingest": "ingest.start",
    "retrieval.collections.ingest.add_batch": "ingest.batch",
    "retrieval.collections.deletion.remove_strays": "tidy.indexes",
    "retrieval.collections.deletion.sweep": "tidy.pictures",
    "retrieval.indexes.building.build": "index.build",
    "retrieval.indexes.batches.extract": "index.extract",
    "retrieval.indexes.batches.fit": "index.fit",
    "retrieval.indexes.batches.encode": "index.encode",
    "retrieval.indexes.batches.derive": "index.derive",
    "retrieval.indexes.batches.survey": "index.survey",
    "retrieval.distances.lab.fit_all": "distances.fit",
    "judging.distances.services.rank_all": "distances.rank",
    "judging.studies.copies.find_near": "copies.find",
    "judging.runs.services.make_run": "run.make",
    "judging.exchange.outside_runs.add_runs": "import.runs",
    "judging.exchange.earlier_labels.add_labels": "import.labels",
    "judging.pooling.planning.plan_study": "pool.plan",
    "judging.pooling.estimating.keep_estimates": "scores.estimate",
    "judging.pooling.services.replay_study": "replay.study",
    "judging.feedback.following.learn": "learning.profile",
    "judging.feedback.analysis.analyse": "learning.analysis",
    "judging.feedback.residual.make": "learning.residual",
    "judging.feedback.experiments.conduct": "learning.experiment",
    "judging.feedback.experiments.simulate_topic": "learning.simulate",
    "judging.regions.detection.detect": "detections.detect",
    "judging.regions.detection.detect_batch": "detections.batch",
    "judging.regions.runs.suppress": "detections.suppress",
    "judging.regions.importing.import_files": "regions.import",
    "judging.regions.measuring.measure": "measurements.measure",
}


def name_jobs(apps, editor):
    jobs = apps.get_model("retrieval", "Job").objects.using(editor.connection.alias)
    for path, name in NAMES.items():
        jobs.filter(kind=path).update(kind=name)


class Migration(migrations.Migration):
    dependencies = [("retrieval", "0004_skipped_lists_and_deep_thumbnails")]
    operations = [
        migrations.AlterField(
            "job", "kind", models.CharField(help_text="Its name in the setting JOB_HANDLERS.", max_length=200)
        ),
        migrations.RunPython(name_jobs, migrations.RunPython.noop),
    ]
