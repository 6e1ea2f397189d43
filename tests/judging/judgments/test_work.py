from judging.judgments import queue, work
from judging.judgments.recording import Mark, record_blind
from judging.pooling import rounds
from tests import builders


def test_judging_goes_on_with_the_page_that_was_left_half_marked(owner, study):
    rounds.judge_a_round(study, 50)
    builders.run_jobs()
    first, last = study.topics.first(), study.topics.last()
    queue.next_page(owner, first)
    tile, _, *_ = queue.next_page(owner, last)
    assert work.first_open_topic(owner.pk, study.pk) == first.pk
    record_blind(owner, [(tile.token, Mark("relevant"))])
    assert work.first_open_topic(owner.pk, study.pk) == last.pk
