from django.urls import include, path

urlpatterns = [
    path("", include("judging.setup.urls")),
    path("", include("judging.runs.urls")),
    path("", include("judging.distance_lab.urls")),
    path("", include("judging.judgments.urls")),
    path("", include("judging.results.urls")),
    path("", include("judging.pooling.urls")),
    path("", include("judging.guesses.urls")),
    path("", include("judging.exchange.urls")),
    path("", include("judging.team.urls")),
    path("", include("judging.regions.urls")),
    path("", include("judging.learning.urls")),
    path("", include("judging.pages.urls")),
]
