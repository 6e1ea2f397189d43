import json

import pytest

BEFORE_AND_AFTER = """
import json
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.core.management import call_command

first = [("judging", "0001_initial"), ("auth", "0012_alter_user_first_name_max_length")]
(executor := MigrationExecutor(connection)).migrate(first)
apps = executor.loader.project_state(first).apps
def make(model, **fields):
    return apps.get_model(model).objects.create(**fields)

careless = make("auth.User", username="careless")
collection = make("retrieval.Collection", name="hues")
blob = make("retrieval.Blob", pk="0" * 64, width=1, height=1, size=1)
image = make("retrieval.Image", collection=collection, name="a.jpg", blob=blob)
study = make("judging.Study", collection=collection, last_image_id=image.pk, set_aside=[careless.pk])
make("judging.Sheet", study=study, image=image, origin="boxes.json")
topic = make("judging.Topic", study=study, title="red")
item = make("judging.PoolItem", topic=topic, image=image, label=True, needed=0)
said = {"item": item, "assessor": careless, "criteria_version": 1}
make("judging.Judgment", verdict="relevant", source="import", origin="qrels.txt", **said)
for source in ("blind", "adjudication"):
    make("judging.Judgment", verdict="not_relevant", source=source, **said)

call_command("migrate", verbosity=0, skip_checks=True)
from judging.judgments.models import PoolItem
from judging.runs.updates import relabel
from judging.studies.models import Judge, Study
relabel(Study.objects.get())
judges = {str(judge): [judge.counts, judge.rulings_count] for judge in Judge.objects.all()}
print(json.dumps([judges, PoolItem.objects.get().label]))
"""


@pytest.mark.unmigrated
def test_imports_and_people_set_aside_become_judges_and_no_label_changes(site):
    judges, label = json.loads(site.run("shell", "--no-imports", "-c", BEFORE_AND_AFTER))
    assert judges == {"careless": [False, False], "qrels.txt": [True, True], "boxes.json": [True, True]}
    assert label is True
