from django.urls import path

from judging.judgments import views
from judging.judgments.models import Source

TOPIC = "studies/<int:study_id>/topics/<int:topic_id>"

urlpatterns = [
    path("judge/marks", views.save_blind, name="judge-marks"),
    path("judge/tiles/<uuid:token>/<slug:size>.jpg", views.tile_file, name="judge-tile"),
    path("studies/<int:study_id>/judge/", views.next_topic, name="judge-study"),
    path(f"{TOPIC}/judge/", views.judge, name="judge"),
    path(f"{TOPIC}/judge/page", views.page, name="judge-page"),
    path(f"{TOPIC}/judge/renew", views.renew, name="judge-renew"),
    path(f"{TOPIC}/judge/history/", views.history, name="judge-history"),
    path(f"{TOPIC}/examples/<slug:digest>/<slug:size>.jpg", views.example_file, name="topic-example"),
    path(f"{TOPIC}/marks", views.save_open, {"source": Source.OPEN}, name="topic-marks"),
    path(f"{TOPIC}/rulings", views.save_open, {"source": Source.ADJUDICATION}, name="topic-rulings"),
]
