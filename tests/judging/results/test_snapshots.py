import pytest
from django.urls import reverse

from cbir_common.errors import InputError
from judging.judgments.recording import import_labels
from judging.runs.services import active_queries, withdraw_run
from judging.scoring.snapshots import freeze
from judging.setup.queries import change_query
from judging.setup.services import change_settings, withdraw_image
from judging.setup.topics import revise
from tests import builders
from tests.judging.results.made_up import add_run, fetch, judged_study, page


def test_a_snapshot_stays_still_whatever_happens_to_the_study(owner_client, collection, owner):
    study = judged_study(collection, owner)
    topic, query, run = study.topics.first(), active_queries(study).first(), study.runs.first()

    def published(**asked):
        tables = [
            fetch(owner_client, "results", study, download=name, **asked)
            for name in ("topics.csv", "queries.csv")
        ]
        files = [
            fetch(owner_client, "exchange-export", study, name, **asked)
            for name in ("qrels.txt", "queries.csv")
        ]
        return tables + files

    before = published()
    owner_client.post(reverse("results-snapshots", args=[study.pk]), {"name": "Camera-ready"})
    snapshot = study.snapshots.get().pk
    import_labels(topic, dict.fromkeys(study.images.values_list("pk", flat=True), False), "folder names")
    revise(topic, owner, title="Renamed", criteria="Stricter")
    withdraw_run(run, owner)
    add_run(study, "later", 1)
    change_query(query, owner, withdrawn=True)
    withdraw_image(study, study.images.last())
    change_settings(study, depth=5)

    assert published(snapshot=snapshot) == before
    assert all(now != then for now, then in zip(published(), before, strict=True))
    ranking = page(owner_client, "results-ranking", study, query.pk, run.pk, snapshot=snapshot)
    assert (ranking.count('data-verdict="relevant"'), "data-marks" in ranking) == (7, False)
    report = page(owner_client, "results-report", study, snapshot=snapshot)
    assert "It belongs with the blue pictures." in report
    assert "good is best, ahead of poor." in report


def test_a_snapshot_needs_labels_and_a_name_of_its_own(collection, owner):
    with pytest.raises(InputError, match="nothing to freeze"):
        freeze(builders.bare_study(collection, owner), "first", owner)
    freeze(study := judged_study(collection, owner), "first", owner)
    with pytest.raises(InputError, match="already has a snapshot “first”"):
        freeze(study, "first", owner)


def test_a_snapshot_opens_only_under_its_own_study(owner_client, collection, owner):
    foreign = freeze(judged_study(collection, None), "theirs", None)
    mine = judged_study(collection, owner)
    assert owner_client.get(reverse("results", args=[mine.pk]), {"snapshot": foreign.pk}).status_code == 404
