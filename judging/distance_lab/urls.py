from django.urls import path

from judging.distance_lab import views

urlpatterns = [path("studies/<int:study_id>/runs/distances/", views.lab_page, name="run-distances")]
