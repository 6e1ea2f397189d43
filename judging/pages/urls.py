from django.urls import path

from judging.pages import guess_files, judging_front, navigation, queue, search, studies

GUESSES = "studies/<int:study_id>/pooling/guesses"

urlpatterns = [
    path("studies/", studies.study_list, name="studies"),
    path("studies/<int:study_id>/", studies.study_home, name="study"),
    path("studies/<int:study_id>/delete/", studies.delete, name="study-delete"),
    path("studies/<int:study_id>/judging/", judging_front.front_page, name="study-judging"),
    path("studies/<int:study_id>/more/", navigation.more, name="study-more"),
    path(f"{GUESSES}/files/", guess_files.upload, name="guesses-upload"),
    path(f"{GUESSES}/files/<uuid:token>/", guess_files.preview, name="guesses-preview"),
    path(f"{GUESSES}/pairs.csv", guess_files.pairs, name="guesses-pairs"),
    path(f"{GUESSES}/<int:guesser_id>/model-labelled.zip", guess_files.export, name="guesser-export"),
    path("judge/", queue.my_queue, name="judge-queue"),
    path("collections/<int:collection_id>/search/", search.search_page, name="search"),
]
