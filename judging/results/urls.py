from django.urls import path

from judging.results import comparison_views, paper_views, ranking_views, snapshot_views, views

RESULTS = "studies/<int:study_id>/results"

urlpatterns = [
    path(f"{RESULTS}/", views.overview, name="results"),
    path(f"{RESULTS}/topics/<int:topic_id>/", views.overview, name="results-topic"),
    path(f"{RESULTS}/queries/<int:query_id>/", ranking_views.side_by_side, name="results-side-by-side"),
    path(
        f"{RESULTS}/queries/<int:query_id>/runs/<int:run_id>/", ranking_views.ranking, name="results-ranking"
    ),
    path(f"{RESULTS}/statistics/", views.statistics, name="results-statistics"),
    path(f"{RESULTS}/copies/", views.copies, name="results-copies"),
    path(f"{RESULTS}/curves/", comparison_views.precision_recall, name="results-curves"),
    path(f"{RESULTS}/compare/", comparison_views.compare, name="results-compare"),
    path(f"{RESULTS}/significance/", comparison_views.significance, name="results-significance"),
    path(f"{RESULTS}/tags/", comparison_views.by_tag, name="results-tags"),
    path(f"{RESULTS}/over-time/", comparison_views.over_time, name="results-over-time"),
    path(f"{RESULTS}/across/", comparison_views.across_studies, name="results-across"),
    path(f"{RESULTS}/paper/", paper_views.paper_table, name="results-paper"),
    path(f"{RESULTS}/report/", comparison_views.report, name="results-report"),
    path(f"{RESULTS}/snapshots/", snapshot_views.snapshot_list, name="results-snapshots"),
    path(
        f"{RESULTS}/snapshots/<int:snapshot_id>/delete/",
        snapshot_views.delete,
        name="results-snapshot-delete",
    ),
]
