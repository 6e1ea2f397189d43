import re
from datetime import timedelta

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone

from cbir_common.jobs.models import Job
from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import measure
from judging.judgments import queue
from judging.judgments.recording import import_labels
from judging.pages.design import design_warning
from judging.pages.next_step import next_step
from judging.pages.standing import Standing, standing_of
from judging.runs.services import queue_runs, withdraw_run
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from judging.setup.members import set_role
from judging.setup.queries import add_queries
from judging.setup.topics import create_topic
from judging.studies.models import Judge, Query, Study
from retrieval.ingest.ingest import ingest_paths
from tests import builders
from tests.judging.results.made_up import add_run, judged_study

NOTHING = Standing(*[0] * len(Standing._fields))


def offered(client, study, page="study-more", **options):
    text = client.get(reverse(page, args=[study.pk]), **options).text
    return next(iter(re.findall(r">Next: ([^<]+)<", text)), None)


def start(client, question, **fields):
    response = client.post(
        reverse("study-new"), {"question": question, "name": "Mine", **fields}, follow=True
    )
    return Study.objects.latest("pk"), response.resolver_match.url_name


def test_each_question_has_its_defaults_and_first_page(owner_client, collection):
    found = {}
    for question in ("methods", "engine", "vectors", "regions"):
        study, page = start(owner_client, question, collection=collection.pk)
        found[question] = study.kind, study.depth, len(study.scale), page
    assert found == {
        "methods": ("relevance", 34, 2, "topics"),
        "engine": ("relevance", 10, 4, "topics"),
        "vectors": ("relevance", 1000, 2, "study-pictures"),
        "regions": ("regions", 34, 2, "regions-classes"),
    }


def test_a_name_with_an_invisible_joiner_gets_a_collection(owner_client):
    study, _ = start(owner_client, "methods", name="عکس\u200cها")
    assert (study.name, study.collection.name) == ("عکس\u200cها", "عکسها")


def test_a_study_without_pictures_gets_a_collection_and_takes_them_when_told(owner_client, owner, tmp_path):
    engine, page = start(owner_client, "engine")
    assert (page, offered(owner_client, engine)) == ("study-pictures", "add queries")
    study, _ = start(owner_client, "regions")
    assert (study.collection.name, offered(owner_client, study)) == ("Mine (2)", "add pictures")
    ingest_paths(study.collection, [builders.picture_folder(tmp_path / "hues", each=1)], owner)
    use = reverse("study-pictures", args=[study.pk])
    owner_client.post(use)  # too early
    builders.run_jobs()
    assert offered(owner_client, study) == "use the pictures"

    set_role(study, colleague := User.objects.create_user("colleague"), "researcher")
    owner_client.force_login(colleague)
    assert offered(owner_client, study) is None
    owner_client.force_login(owner)
    for _ in range(2):
        assert owner_client.post(use, follow=True).resolver_match.url_name == "regions-classes"
    assert Study.objects.get(pk=study.pk).images.count() == 3
    assert offered(owner_client, study) == "name the classes"
    assert offered(owner_client, study, "regions-files") is None
    create_topic(study, "spot")
    assert offered(owner_client, study) == "draw"


def test_an_old_page_does_not_take_pictures_into_a_study_with_runs(owner_client, owner, study, tmp_path):
    ingest_paths(study.collection, [builders.picture_folder(tmp_path / "more", each=1, first=50)], owner)
    builders.run_jobs()
    owner_client.post(reverse("study-pictures", args=[study.pk]))
    assert Study.objects.get().images.count() == 24


def test_the_step_follows_the_study_forwards_and_back(
    owner_client, owner, collection, django_assert_num_queries
):
    study = builders.bare_study(collection, owner, depth=5)
    assert offered(owner_client, study) == "choose the methods"
    assert offered(owner_client, study, "runs") is None
    runs = queue_runs(study, ["color", "texture"], owner)
    builders.run_jobs()
    assert offered(owner_client, study) == "judging"
    shared = owner_client.get(reverse("results", args=[study.pk]), headers={"X-Live": "1"})
    assert "next-step" not in shared.text
    aside = Judge.objects.create(study=study, user=owner, counts=False)
    assert offered(owner_client, study) is None
    aside.delete()

    builders.label_by_folder(study)
    builders.run_jobs()
    assert (offered(owner_client, study), offered(owner_client, study, "runs")) == (None, "see the results")
    Job.objects.update(finished=timezone.now() - timedelta(hours=1))
    with django_assert_num_queries(1):
        assert next_step(study, standing_of(study)) is None
    for run in runs:
        withdraw_run(run, owner)
    assert offered(owner_client, study) == "choose the methods"


def test_an_engine_s_runs_count_only_while_they_answer_every_query(owner_client, owner, collection):
    study = judged_study(collection, owner, question="engine")
    assert standing_of(study).runs == 2
    add_queries(study, [Query(topic=study.topics.first(), name="late", text="late")], owner)
    assert offered(owner_client, study) == "run your engine"
    add_run(study, "again")
    assert standing_of(study).runs == len(study_state_of(study).run_set.runs) == 1


def test_an_engine_s_start_leads_to_a_second_run_and_never_off_its_form(owner_client, owner, collection):
    assert start(owner_client, "engine")[0].topics_word == "queries"
    study = builders.bare_study(collection, owner, question="engine")
    assert offered(owner_client, study) == "run your engine"
    assert offered(owner_client, study, "engine-new") is None
    for name, lacks_one in [("live", True), ("staging", False)]:
        add_run(study, name)
        text = owner_client.get(reverse("study-judging", args=[study.pk])).text
        assert ("It takes a second run" in text) == lacks_one


def test_vectors_and_class_folders_lead_to_a_score(owner_client, collection, tmp_path):
    study, _ = start(owner_client, "vectors", collection=collection.pk)
    assert offered(owner_client, study) == "import your vectors"
    names = list(collection.images.values_list("name", flat=True))
    np.save(tmp_path / "v.npy", [[float(name.startswith(hue)) for hue in builders.HUES] for name in names])
    (tmp_path / "names.txt").write_text("\n".join(names))
    with (tmp_path / "v.npy").open("rb") as vectors, (tmp_path / "names.txt").open("rb") as listed:
        given = {"name": "mine", "vectors": vectors, "names": listed}
        owner_client.post(reverse("collection-index-import", args=[collection.pk]), given)
    assert offered(owner_client, study) == "add queries"
    for each, total in (("3", 9), ("", 24)):
        owner_client.post(reverse("topics-folders", args=[study.pk]), {"each": each})
        assert sum(topic.queries.count() for topic in study.topics.all()) == total
    builders.run_jobs()
    assert offered(owner_client, study) == "import labels"
    folders = {f"folder-{topic.pk}": topic.title for topic in study.topics.all()}
    owner_client.post(owner_client.post(reverse("exchange-folders", args=[study.pk]), folders).url)
    builders.run_jobs()
    assert offered(owner_client, study) == "run your vectors"
    owner_client.post(reverse("runs", args=[study.pk]), {"methods": "imported.mine"})
    builders.run_jobs()
    assert offered(owner_client, study, "runs") == "see the results"
    assert Scorecard.of(study_state_of(study)).values.tolist() == [1]


@pytest.mark.parametrize("runs", [2, 3, 5, 12])
def test_the_warning_comes_exactly_where_results_would_say_too_few(runs):
    study = Study(question="methods")
    study.topic_word = "topic"
    for topics, each in [(1, 3), (1, 12), *((count, 2) for count in range(2, 11))]:
        scores = [np.arange(runs)[:, None].repeat(each, axis=1) / runs] * topics
        lead = Comparison.of(measure("MAP"), scores).lead
        warning = design_warning(study, NOTHING._replace(topics=topics, queries=topics * each, runs=runs))
        assert bool(warning) == lead.too_few == (f"it takes {lead.needed}." in warning)


def test_the_warning_says_what_would_mend_it():
    study = Study(question="methods")
    study.topic_word = "topic"
    assert design_warning(study, NOTHING._replace(topics=6, queries=18)) == (
        "6 topics are too few to tell whether the best of 3 runs would also win on other topics: it takes 7. "
        "Add 1 more, or compare only 2 runs. As it is, you can learn which is best on these 6."
    )
    assert "nothing to compare" in design_warning(study, NOTHING._replace(topics=9, queries=9, runs=1))


def test_judging_in_rounds_and_then_everything(owner_client, study):
    front = reverse("study-judging", args=[study.pk])

    def choose(way):
        owner_client.post(front, {"way": way})
        builders.run_jobs()
        study.refresh_from_db()
        return study.strategy, study.budget_percent

    assert choose("everything") == choose("nonsense") == ("full", 100)
    assert choose("clear") == choose("clear") == ("assisted", 15)
    for topic in study.topics.all():
        handed = topic.items.filter(pooled=True, priority__lt=topic.cutoff).select_related("image")
        import_labels(topic, {item.image_id: item.image.folder == topic.title for item in handed}, "a round")
    builders.run_jobs()
    assert "This round is done" in owner_client.get(front).text
    owner_client.post(front, {"way": "clear", "then": "invite"})
    assert Study.objects.get().budget_percent == 15
    onward = owner_client.post(front, {"way": "clear"}).url
    assert owner_client.get(onward)["Refresh"] == "1"
    builders.run_jobs()
    assert owner_client.get(onward, follow=True).resolver_match.url_name == "judge"
    assert Study.objects.get().budget_percent >= 30
    assert choose("everything") == ("assisted", 100)
    builders.label_by_folder(study)
    assert "Every picture is judged." in owner_client.get(front).text


def test_inviting_keeps_the_choice_and_a_round_that_a_colleague_holds_says_so(owner_client, study):
    front = reverse("study-judging", args=[study.pk])
    assert owner_client.post(front, {"way": "clear", "then": "invite"}).url == reverse(
        "team", args=[study.pk]
    )
    builders.run_jobs()
    assert Study.objects.get().budget_percent == 15
    set_role(study, colleague := User.objects.create_user("colleague"), "assessor")
    for topic in study.topics.all():
        queue.lease(colleague, topic, list(topic.items.filter(pooled=True).values_list("pk", flat=True)))
    text = owner_client.get(front).text
    assert "What is left of this round is for other assessors." in text and "again after 30 min" in text
