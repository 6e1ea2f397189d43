from django.urls import path

from judging.pooling import views

POOLING = "studies/<int:study_id>/pooling"

urlpatterns = [
    path(f"{POOLING}/", views.strategy, name="pooling"),
    path(f"{POOLING}/reusability/", views.reusability, name="pooling-reusability"),
    path(f"{POOLING}/runs/<int:run_id>/top-up/", views.top_up, name="pooling-top-up"),
    path(f"{POOLING}/replay/", views.replay, name="pooling-replay"),
]
