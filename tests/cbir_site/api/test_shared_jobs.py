from django.contrib.auth.models import User

from judging.setup.members import set_role
from tests.cbir_site.api.conftest import client_for


def test_a_researcher_can_follow_the_job_of_a_run_that_a_colleague_queued_first(study):
    set_role(study, colleague := User.objects.create_user("colleague"), "researcher")
    api, made = client_for(colleague), study.runs.first()
    asked = {"methods": [made.method]}
    [run] = api.post(f"/api/studies/{study.pk}/runs", asked, content_type="application/json").json()
    assert run["job_id"] == made.job_id
    assert api.get(f"/api/jobs/{made.job_id}").json()["state"] == "done"
    assert api.post(f"/api/jobs/{made.job_id}/cancel").status_code == 403

    set_role(study, colleague, "assessor")
    assert api.get(f"/api/jobs/{made.job_id}").status_code == 404
