from django.urls import path

from judging.team import ruling_views, views

TEAM = "studies/<int:study_id>/team"

urlpatterns = [
    path(f"{TEAM}/", views.members, name="team"),
    path(f"{TEAM}/judges/", views.judges_page, name="team-judges"),
    path(f"{TEAM}/<int:user_id>/set-aside", views.set_aside, name="team-set-aside"),
    path(f"{TEAM}/workload/", views.workload_page, name="team-workload"),
    path(f"{TEAM}/agreement/", views.agreement_page, name="team-agreement"),
    path(f"{TEAM}/adjudication/", ruling_views.adjudication, name="team-adjudication"),
    path(f"{TEAM}/gold/", ruling_views.gold, name="team-gold"),
    path(f"{TEAM}/gold/<int:topic_id>", ruling_views.save_gold, name="team-gold-marks"),
    path(f"{TEAM}/audit/", views.audit, name="team-audit"),
]
