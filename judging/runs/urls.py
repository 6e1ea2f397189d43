from django.urls import path

from judging.runs import views
from judging.runs.engines import views as engines

RUN = "studies/<int:study_id>/runs/<int:run_id>/"
ENGINE = "studies/<int:study_id>/runs/engines/<int:engine_id>/"

urlpatterns = [
    path("studies/<int:study_id>/runs/", views.run_list, name="runs"),
    path(RUN, views.run_page, name="run"),
    path(f"{RUN}withdraw", views.withdraw, name="run-withdraw"),
    path(f"{RUN}resume", engines.resume, name="run-resume"),
    path("studies/<int:study_id>/runs/engines/new", engines.edit, name="engine-new"),
    path(ENGINE, engines.edit, name="engine"),
    path(f"{ENGINE}run", engines.run, name="engine-run"),
    path(f"{ENGINE}delete", engines.delete, name="engine-delete"),
]
