"""A study's five tabs, and the page More."""

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import render

from cbir_common.navigation import Navigation, Place
from cbir_common.web import Request
from judging.studies import access
from judging.studies.models import Kind, Query, Role, Study

MORE = Place("More", "study-more")
SETTINGS = Place(
    "Settings", "study-settings", "Rename the study, change its rules, or delete it.", "study-delete"
)
TEAM = Place("Team", "team", "Invite people, and see how far each has come.")
SET_ASIDE = Place(
    "Whose work counts", "team-judges", "Set aside a person's work or an import, or count it again."
)

RELEVANCE_PAGES = {
    "The study": [
        TEAM,
        Place("Import and export", "exchange", "Bring in earlier labels, or download the data.", "data-set"),
        SETTINGS,
    ],
    "Check the judging": [
        Place("Disagreements", "team-adjudication", "Decide on pictures that were disputed or left open."),
        Place("Agreement", "team-agreement", "See how often assessors say the same."),
        Place("Gold pictures", "team-gold", "Test assessors with pictures whose answer you know."),
        Place("Audit", "team-audit", "Judge a random sample again, to see how good the labels are."),
        SET_ASIDE,
    ],
    "Judge less": [
        Place("Strategy", "pooling", "Choose which pictures are judged first, and how many."),
        Place("Workload", "team-workload", "See how long it would take to judge more results, or fewer."),
        Place(
            "Guesses", "guesses", "Let a model guess first, so that people judge only a sample.", "guesser"
        ),
        Place("Replay", "pooling-replay", "See how few judgments would have given the same answer."),
        Place("Reusability", "pooling-reusability", "See whether the labels are fair to a run added later."),
    ],
    "Improve the search": [
        Place("What matters", "feedback", "Find out whether colour, texture or shape should weigh more."),
        Place("Profiles", "feedback-profiles", "See what a search has learned from the labels."),
        Place("Feedback runs", "feedback-runs", "Test whether that learning finds better pictures."),
        Place("Experiments", "feedback-experiments", "Try how much it helps a searcher to mark results."),
        Place("Distances", "run-distances", "See how much quality a faster search would cost."),
    ],
}
REGIONS = Navigation(
    [
        Place("Classes", "regions-classes", also="study-pictures"),
        Place("Draw", "regions-draw"),
        Place("Runs", "regions-runs"),
        Place("Results", "regions-score", also="regions-look regions-truth"),
        MORE,
    ],
    {
        "The study": [
            TEAM,
            Place(
                "Import and export", "regions-files", "Bring in outlines, or download them.", "regions-import"
            ),
            SETTINGS,
        ],
        "Check and tidy": [
            SET_ASIDE,
            Place("Duplicates", "regions-score-suppress", "Drop detections that repeat a better one."),
        ],
    },
)


def navigation_of(study: Study) -> Navigation:
    if study.kind == Kind.REGIONS:
        return REGIONS
    tabs = [
        Place(study.topics_word.capitalize(), "topics", also="topic query study-pictures"),
        Place("Runs", "runs", also="run engine exchange-runs"),
        Place("Judging", "study-judging"),
        Place("Results", "results"),
        MORE,
    ]
    return Navigation(tabs, RELEVANCE_PAGES)


def _of_no_use(study: Study, user: User) -> set[str]:
    useless = set()
    if access.role_in(user, study.pk) != Role.OWNER:
        useless.add(SETTINGS.url_name)
    if study.memberships.count() < 2 and study.judges.count() < 2:
        useless |= {"team-agreement", "team-gold"}
    if not Query.objects.filter(topic__study=study, blob__isnull=False).exists():
        useless |= {place.url_name for place in RELEVANCE_PAGES["Improve the search"]}
    if hasattr(study, "residual"):
        useless |= {"feedback-profiles", "feedback-runs", "feedback-experiments"}
    return useless


def more(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id)
    groups = navigation_of(study).more_without(_of_no_use(study, request.user))
    return render(request, "studies/more.html", {"study": study, "groups": groups})
