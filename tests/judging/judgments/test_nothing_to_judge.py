from judging.judgments.models import PoolItem
from judging.setup import judges
from tests.builders import label_by_folder
from tests.judging.judgments.assessors import Assessor


def test_judge_says_why_there_is_no_work(study, owner, owner_client):
    def outcome(client):
        page = client.get(f"/studies/{study.pk}/judge/", follow=True)
        return page.redirect_chain[-1][0], str(*page.context["messages"])

    assessor = Assessor(study, "assessor")
    judges.switch(judges.person(study, assessor.user), counts=False)
    assert outcome(assessor.client) == ("/judge/", "Your work in “hues” is set aside, so you get no more.")
    label_by_folder(study)
    assert outcome(owner_client) == ("/judge/", "Nothing is left for you to judge in “hues”.")
    PoolItem.objects.update(pooled=False)
    empty = "There is nothing to judge yet. Images join the pool when a run has finished."
    assert outcome(owner_client) == (f"/studies/{study.pk}/runs/", empty)
    assert outcome(assessor.client) == ("/judge/", empty)
