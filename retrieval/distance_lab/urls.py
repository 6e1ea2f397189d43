from django.urls import path

from retrieval.distance_lab import views

urlpatterns = [path("collections/<int:collection_id>/distances/", views.lab_page, name="distances")]
