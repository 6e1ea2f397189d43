from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from cbir_site import views
from cbir_site.api import root as api
from cbir_site.manual import views as manual

# Done here and not at start-up, which commands would pay for.
admin.autodiscover()

handler500 = views.server_error

urlpatterns = [
    path("", views.home, name="home"),
    path("healthz", views.healthz, name="healthz"),
    path("", include("judging.urls")),
    path("", include("retrieval.urls")),
    path("", include("cbir_site.accounts.urls")),
    path("manual/", manual.front, name="manual"),
    path("manual/<path:page>", manual.read, name="manual-page"),
    path("api/", api.urls),
    path("admin/login/", RedirectView.as_view(pattern_name="home"), name="admin-sign-in"),
    path("admin/", admin.site.urls),
]
