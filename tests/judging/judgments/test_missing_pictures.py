"""Images that an assessor confirmed while their host was down."""

from types import SimpleNamespace

import pytest

from judging.judgments.models import NO_PICTURE, Judgment
from retrieval.collections import pictures
from retrieval.collections.models import Image
from tests.builders import run_jobs
from tests.judging.judgments.assessors import Assessor, image_of, mark


@pytest.fixture
def case(study):
    topic, assessor = study.topics.get(title="red"), Assessor(study, "assessor")
    tile, *others = assessor.page(topic)["tiles"]
    assessor.send([mark(other, "relevant") for other in others])
    image = image_of(tile)
    Image.objects.filter(pk=image.pk).update(blob=None, address="http://shop.test/1", problem="503")

    def arrive():
        Image.objects.filter(pk=image.pk).update(blob=image.blob, problem="")
        pictures.arrived(image.collection_id, [image.pk])
        run_jobs()

    def send(verdict, **fields):
        answer = assessor.send([mark(tile, verdict, **{"waited": 0} | fields)]).json()
        run_jobs()
        return answer

    return SimpleNamespace(
        tile=tile,
        arrive=arrive,
        send=send,
        state=lambda: topic.items.values_list("label", "needed", "disputed").get(image=image),
        queue=lambda: assessor.page(topic)["tiles"],
    )


@pytest.mark.parametrize("picture_first", [False, True])
def test_it_returns_to_the_queue_when_its_picture_arrives(case, picture_first):
    if picture_first:
        case.arrive()
    case.send("cannot_judge", note=NO_PICTURE)
    if not picture_first:
        assert (case.state(), case.queue()) == ((None, 0, True), [])
        case.arrive()
    assert (case.state(), case.queue()) == ((None, 1, False), [case.tile])
    case.send("relevant")
    assert case.state() == (True, 0, False)
    assert Judgment.objects.filter(verdict="undone").count() == 1


def test_what_the_assessor_said_afterwards_stands(case):
    case.send("cannot_judge", note=NO_PICTURE)
    case.send("cannot_judge", note="The title says too little.")
    case.arrive()
    assert (case.state(), case.queue()) == ((None, 0, True), [])


def test_a_correction_that_waited_in_the_browser_still_counts(case):
    case.send("cannot_judge", note=NO_PICTURE, waited=600)
    case.arrive()
    assert case.send("relevant", waited=300) == {"refused": {}}
    assert case.state() == (True, 0, False)
