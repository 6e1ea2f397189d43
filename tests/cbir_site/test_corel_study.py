import numpy as np
import pytest
import pytrec_eval

from judging.evaluation.measures import measure
from judging.runs.models import Ranking
from judging.scoring.run_sets import run_set_of
from tests.builders import make_collection, make_study
from tests.judging.judgments.assessors import Assessor
from tests.requirements import real_data


def test_a_full_size_study_scores_as_trec_eval_does(owner):
    corel = real_data("corel1k")
    collection = make_collection(corel, owner)
    folders = sorted(folder.name for folder in corel.iterdir())[:6]
    study = make_study(collection, owner, ["color", "texture", "shape"], 12, folders)
    assessor = Assessor(study, "assessor-1")
    judged = {topic: assessor.judge_all(topic) for topic in study.topics.all()}
    run_set = run_set_of(study)
    assert (study.depth, len(run_set.runs), run_set.provisional) == (34, 3, False)

    # The oracle starts from the stored rankings and the folder names, and shares no scoring code.
    names = dict(collection.images.values_list("pk", "name"))
    for topic, ours in zip(run_set.topics, run_set.per_query(measure("map")), strict=True):
        assert ours.shape == (3, 12)
        for column, query in enumerate(topic.queries.all()):
            left_out = {names[image] for image in query.own_images}
            assert query.name in left_out
            qrels = {
                image.name: int(image.folder == topic.title)
                for image in judged[topic]
                if image.name not in left_out
            }
            evaluator = pytrec_eval.RelevanceEvaluator({"q": qrels}, {"map"})
            for row, run in enumerate(run_set.runs):
                stored = np.frombuffer(Ranking.objects.get(run=run, query=query).images, "<i8")
                ranked = [names[image] for image in stored if names[image] not in left_out][:34]
                theirs = evaluator.evaluate({"q": {name: -float(rank) for rank, name in enumerate(ranked)}})
                assert ours[row, column] == pytest.approx(theirs["q"]["map"], abs=1e-12)
