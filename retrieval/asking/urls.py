from django.urls import path

from retrieval.asking import views

urlpatterns = [
    path("image-hosts/", views.image_hosts, name="hosts"),
]
