from django.urls import path

from judging.runs import views

urlpatterns = [
    path("studies/<int:study_id>/runs/", views.run_list, name="runs"),
    path("studies/<int:study_id>/runs/<int:run_id>/withdraw", views.withdraw, name="run-withdraw"),
]
