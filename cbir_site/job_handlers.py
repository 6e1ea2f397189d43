"""Every job's name, and the function that does it. Rows store the name, so a name never changes.

A page lists jobs by the part of the name before the dot.
"""

JOB_HANDLERS = {
    "demo.build": "cbir_site.demo.build",
    "ingest.start": "retrieval.ingest.ingest.ingest",
    "ingest.batch": "retrieval.ingest.ingest.add_batch",
    "ingest.clashes": "retrieval.ingest.ingest.add_clashing",
    "tidy.indexes": "retrieval.ingest.deletion.remove_strays",
    "tidy.pictures": "retrieval.ingest.deletion.sweep",
    "index.build": "retrieval.indexes.building.build",
    "index.extract": "retrieval.indexes.batches.extract",
    "index.fit": "retrieval.indexes.batches.fit",
    "index.encode": "retrieval.indexes.batches.encode",
    "index.derive": "retrieval.indexes.batches.derive",
    "index.survey": "retrieval.indexes.batches.survey",
    "distances.fit": "retrieval.distance_lab.lab.fit_all",
    "distances.rank": "judging.distance_lab.services.rank_all",
    "copies.find": "judging.setup.copies.find_near",
    "run.make": "judging.runs.services.make_run",
    "import.runs": "judging.exchange.outside_runs.add_runs",
    "import.labels": "judging.exchange.earlier_labels.add_labels",
    "pool.plan": "judging.pooling.planning.plan_study",
    "scores.estimate": "judging.scoring.estimating.keep_estimates",
    "replay.study": "judging.pooling.services.replay_study",
    "learning.profile": "judging.learning.profile_jobs.learn",
    "learning.analysis": "judging.learning.analysis.analyse",
    "learning.residual": "judging.learning.residual.make",
    "learning.experiment": "judging.learning.experiments.conduct",
    "learning.simulate": "judging.learning.experiments.simulate_topic",
    "detections.detect": "judging.regions.detection.detect",
    "detections.batch": "judging.regions.detection.detect_batch",
    "detections.suppress": "judging.regions.runs.suppress",
    "regions.import": "judging.regions.importing.import_files",
    "measurements.measure": "judging.regions.measuring.measure",
    "run.engine": "judging.runs.engines.running.make_run",
}
