"""Files of guesses, which join a study's guesses with its imports and exports."""

from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.http import FileResponse, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned
from judging.exchange import exports, guess_files
from judging.exchange.label_drafts import LabelImport
from judging.exchange.views import LabelChoices, LabelFile
from judging.guesses.models import Guesser
from judging.guesses.services import MAX_PROMPT_LENGTH
from judging.guesses.views import guesser_for
from judging.studies import access
from judging.studies.models import Study

TYPED_PROMPT = "guesses_prompt"


class GuessChoices(LabelChoices):
    prompt = forms.CharField(max_length=MAX_PROMPT_LENGTH, required=False)


@require_POST
def upload(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    file = cleaned(LabelFile(request.POST, request.FILES))["file"]
    return redirect("guesses-preview", study.pk, guess_files.stage(study, file.name, file))


def preview(request: Request, study_id: int, token: UUID) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    draft = guess_files.draft_of(study, str(token))
    if guess_files.confirmed(study, draft):
        return redirect("guesses", study.pk)
    if "discard" in request.POST:
        draft.discard()
        return redirect("guesses", study.pk)
    in_file = draft.preview()["grades"]
    file_grades = [row["grade"] for row in in_file] if study.is_graded else []
    given = cleaned(GuessChoices(request.POST or request.GET, file_grades))
    made = {name: value for name, value in given.items() if value not in (None, "")}
    if request.POST.get("step") == "look":
        # A prompt can be too long for an address.
        request.session[TYPED_PROMPT] = {draft.token: made.pop("prompt", "")}
        return redirect(f"{request.path}?{urlencode(made)}")
    grades = {grade: made[f"grade-{grade}"] for grade in file_grades if f"grade-{grade}" in made}
    chosen = LabelImport(study, draft, " ".join(given["origin"].split()), given["level"], None, grades)
    if request.method == "POST":
        guess_files.accept(chosen, given["prompt"], request.user)
        return redirect("guesses", study.pk)
    context = {
        "study": study,
        "chosen": chosen,
        "preview": chosen.preview,
        "grades": [row | {"becomes": chosen.grades.get(row["grade"])} for row in in_file],
        "prompt": request.session.get(TYPED_PROMPT, {}).get(draft.token, ""),
        "covered": guess_files.covered(chosen),
        "earlier": study.guessers.filter(source=Guesser.Source.FILE),
    }
    return render(request, "guesses/preview.html", context)


def pairs(request: Request, study_id: int) -> HttpResponseBase:
    return pairs_file(access.study_for(request.user, study_id), "judged" in request.GET)


def pairs_file(study: Study, judged: bool) -> HttpResponseBase:
    name = f"{slugify(study.name, allow_unicode=True)}-{'pooled' if judged else 'unjudged'}-pairs.csv"
    return FileResponse(
        exports.text_file(guess_files.pairs(study, judged)), as_attachment=True, filename=name
    )


def export(request: Request, study_id: int, guesser_id: int) -> HttpResponseBase:
    guesser = guesser_for(request, study_id, guesser_id)
    name = f"{slugify(f'{guesser.study} {guesser}', allow_unicode=True)}-model-labelled.zip"
    file = exports.zip_file(guess_files.model_labelled(guesser))
    return FileResponse(file, as_attachment=True, filename=name)
