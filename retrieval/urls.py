from django.urls import include, path

from retrieval.jobs import views as jobs

urlpatterns = [
    path("jobs/<int:job_id>/cancel", jobs.cancel, name="job-cancel"),
    path("jobs/<int:job_id>/retry", jobs.retry, name="job-retry"),
    path("", include("retrieval.collections.urls")),
    path("", include("retrieval.indexes.urls")),
    path("", include("retrieval.search.urls")),
    path("", include("retrieval.distances.urls")),
    path("", include("retrieval.keywords.urls")),
]
