from django.urls import path

from judging.results import views

RESULTS = "studies/<int:study_id>/results"

urlpatterns = [
    path(f"{RESULTS}/", views.overview, name="results"),
    path(f"{RESULTS}/topics/<int:topic_id>/", views.topic_results, name="results-topic"),
    path(f"{RESULTS}/queries/<int:query_id>/runs/<int:run_id>/", views.ranking, name="results-ranking"),
]
