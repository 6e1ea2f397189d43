from django.contrib.auth import views as auth
from django.urls import include, path
from django.views.generic import RedirectView

from cbir_site import views

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="collections"), name="home"),
    path("healthz", views.healthz, name="healthz"),
    path("sign-in/", auth.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("", include("retrieval.urls")),
    path("", include("judging.urls")),
]
