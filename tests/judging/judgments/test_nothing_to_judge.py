from django.urls import reverse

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
    done = "Nothing is left for you to judge in “hues”."
    assert outcome(owner_client) == (reverse("study-judging", args=[study.pk]), done)
    (topic := study.topics.first()).items.update(pooled=False)
    grid = f"{topic.get_absolute_url()}judge/"
    assert "No run has returned any pictures for this topic." in owner_client.get(grid).text
    PoolItem.objects.update(pooled=False)
    empty = "There is nothing to judge yet, because no run has returned any pictures."
    assert outcome(owner_client) == (f"/studies/{study.pk}/runs/", empty)
    assert outcome(assessor.client) == ("/judge/", empty)
    assert assessor.client.get(grid).text.count(empty) == 2
