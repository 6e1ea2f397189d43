import pytest
from django.db import transaction
from django.urls import reverse

from judging.runs import updates
from judging.runs.models import Ranking
from judging.runs.services import active_queries
from judging.setup.services import change_settings
from tests import builders
from tests.judging.results.made_up import add_run, fetch, judged_study, page


@pytest.mark.parametrize("extension", ["csv", "tex", "md"])
def test_every_download_keeps_its_caveats(owner_client, collection, owner, extension):
    study = builders.bare_study(collection, owner, depth=10)
    query = active_queries(study).first()
    active_queries(study).filter(pk=query.pk).update(
        near_copies=[study.images.get(name="blue/5.jpg").pk], keeps_near_copies=False
    )
    add_run(study, "good")
    builders.label_by_folder(study)
    silent, partial = add_run(study, "silent", 9), add_run(study, "partial")
    Ranking.objects.filter(run=silent, query=query).update(images=b"")
    Ranking.objects.filter(run=partial, query=query).delete()
    with transaction.atomic():
        updates.refresh_pools(study)
    judged_study(collection, owner, [("good", 0), ("silent", 1)])
    downloads = {
        "results": ["leaderboard", "estimates", "topics", "queries"],
        "results-curves": ["precision"],
        "results-compare": ["differences"],
        "results-significance": ["baseline", "these-topics-pairs"],
        "results-across": ["studies", "conditions"],
    }
    for name, keys in downloads.items():
        for key in keys:
            text = fetch(owner_client, name, study, download=f"{key}.{extension}").decode()
            for caveat in ("Provisional.", "left out: partial", "silent for 1 query", "1 near copy"):
                assert caveat in text, (key, caveat)


def test_across_studies_the_best_of_the_shared_methods_is_not_called_the_best(
    owner_client, collection, owner
):
    study = judged_study(collection, owner, [("good", 1), ("poor", 2)])
    change_settings(judged_study(collection, owner, [("good", 1), ("poor", 2), ("extra", 0)]), name="second")
    assert (
        "Of the 2 methods that these studies share, good has the best MAP in both studies. "
        "A run that is not compared here does better: extra in second."
    ) in page(owner_client, "results-across", study)


def test_results_counts_the_copies_that_are_left_out_and_leads_to_them(owner_client, collection, owner):
    study = judged_study(collection, owner, [], queries=1)
    query, near = active_queries(study).last(), study.images.get(name="red/5.jpg")
    active_queries(study).filter(pk=query.pk).update(near_copies=[near.pk], keeps_near_copies=False)
    add_run(study, "good")
    builders.label_by_folder(study)
    text = page(owner_client, "results", study)
    assert "3 copies and 1 near copy of queries are left out" in text
    assert f'href="{reverse("results-copies", args=[study.pk])}"' in text
    first = page(owner_client, "results-copies", study).split("<section")[1]
    assert query.name in first and f'{near.name}</span><span class="remark">Near copy' in first
