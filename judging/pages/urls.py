from django.urls import path

from judging.pages import queue, search, studies

urlpatterns = [
    path("studies/", studies.study_list, name="studies"),
    path("studies/<int:study_id>/", studies.study_home, name="study"),
    path("studies/<int:study_id>/delete/", studies.delete, name="study-delete"),
    path("judge/", queue.my_queue, name="judge-queue"),
    path("collections/<int:collection_id>/search/", search.search_page, name="search"),
]
