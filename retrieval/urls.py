from django.urls import include, path

from cbir_common.jobs import views as jobs

urlpatterns = [
    path("jobs/<int:job_id>/cancel", jobs.cancel, name="job-cancel"),
    path("jobs/<int:job_id>/retry", jobs.retry, name="job-retry"),
    path("", include("retrieval.ingest.urls")),
    path("", include("retrieval.indexes.urls")),
    path("", include("retrieval.search.urls")),
    path("", include("retrieval.distance_lab.urls")),
    path("", include("retrieval.collections.keywords.urls")),
]
