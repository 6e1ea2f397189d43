from django.urls import path

from judging.guesses import views

GUESSES = "studies/<int:study_id>/pooling/guesses"
GUESSER = f"{GUESSES}/<int:guesser_id>"

urlpatterns = [
    path(f"{GUESSES}/", views.overview, name="guesses"),
    path(f"{GUESSES}/built-in/", views.start_built_in, name="guesses-built-in"),
    path(f"{GUESSES}/new/", views.edit, name="guesser-new"),
    path(f"{GUESSER}/", views.edit, name="guesser"),
    path(f"{GUESSER}/ask/", views.ask, name="guesser-ask"),
    path(f"{GUESSER}/switch/", views.switch, name="guesser-switch"),
    path(f"{GUESSER}/delete/", views.delete, name="guesser-delete"),
]
