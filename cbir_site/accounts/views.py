from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, cleaned, page_of
from cbir_site.accounts import invitations, people
from cbir_site.accounts.models import Invitation, Purpose
from judging.studies import access
from judging.studies.models import Role
from retrieval.collections.access import require_administrator

BACKEND = "cbir_site.accounts.sessions.ModelBackend"
PASSWORD_HINT = "At least 8 characters, and not a common password."


class StudyInvitation(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    count = forms.IntegerField(min_value=1, max_value=200)


class SiteRole(forms.Form):
    site_role = forms.ChoiceField(choices=[(name, name) for name in people.SITE_ROLES])


class NewToken(forms.Form):
    name = forms.CharField(max_length=100)


def _with_short_hints(form: Any) -> Any:
    for name, field in form.fields.items():
        field.help_text = PASSWORD_HINT if name.endswith("password1") else ""
    return form


@login_not_required
@never_cache
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        response = _offer(request, secret)
    except InputError:
        if _let_in_again(request, secret):
            return redirect("home")
        raise
    # A second request that ran beside the first finds the name taken, and not the link spent.
    return redirect("home") if response.status_code == 200 and _let_in_again(request, secret) else response


def _let_in_again(request: HttpRequest, secret: str) -> bool:
    """Whoever sends the form twice sees only the second answer, which must sign them in as well."""
    if not (user := invitations.accepted_by(secret)):
        return False
    password = request.POST.get("password1") or request.POST.get("new_password1")
    name = request.POST.get("username", user.username)
    if password and authenticate(request, username=name, password=password) == user:
        login(request, user, BACKEND)
    return request.user == user and request.method == "POST"


def _offer(request: HttpRequest, secret: str) -> HttpResponse:
    found = invitations.find(secret)
    posted = request.POST if request.method == "POST" else None
    signed_in = request.user if isinstance(request.user, User) and not found.user else None
    if signed_in and posted is not None:
        invitations.accept(found, signed_in)
        return redirect("home")
    form = _with_short_hints(SetPasswordForm(found.user, posted) if found.user else UserCreationForm(posted))
    if form.is_valid():
        login(request, invitations.accept(found, form), BACKEND)
        return redirect("home")
    return render(
        request, "accounts/invitation.html", {"invitation": found, "form": form, "signed_in": signed_in}
    )


def _show_secrets(
    request: Request, title: str, secrets: Sequence[str], hint: str, onward: str
) -> HttpResponse:
    context = {"title": title, "secrets": secrets, "hint": hint, "onward": onward}
    return render(request, "accounts/secrets.html", context, status=HTTPStatus.CREATED)


def _show_links(
    request: Request, title: str, secrets: Sequence[str], validity: str, onward: str
) -> HttpResponse:
    links = [request.build_absolute_uri(reverse("invitation", args=[secret])) for secret in secrets]
    hint = f"Each link works once, for one person, within {validity}. It is shown only now."
    return _show_secrets(request, title, links, hint, onward)


@require_POST
@never_cache
def invite_members(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    given = cleaned(StudyInvitation(request.POST))
    secrets = [
        invitations.invite(Purpose.MEMBER, request.user, study=study, role=given["role"])
        for _ in range(given["count"])
    ]
    return _show_links(
        request,
        f"Invitation to “{study}” as {given['role']}",
        secrets,
        "7 days",
        reverse("team", args=[study_id]),
    )


@require_POST
def revoke_invitations(request: Request, study_id: int) -> HttpResponse:
    access.any_study_for(request.user, study_id, Role.OWNER).invitations.filter(used=None).delete()
    return back(request)


@require_POST
@never_cache
def reset_member(request: Request, study_id: int, user_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    user = get_object_or_404(User, pk=user_id, memberships__study=study)
    secret = invitations.invite(Purpose.RESET, request.user, user=user)
    return _show_links(
        request, f"Password reset for {user}", [secret], "a day", reverse("team", args=[study_id])
    )


@never_cache
def people_page(request: Request) -> HttpResponse:
    require_administrator(request.user)
    unused = Invitation.objects.filter(study=None, used=None, expires__gt=timezone.now())
    if (purpose := request.POST.get("invite")) in (Purpose.RESEARCHER, Purpose.ADMINISTRATOR):
        secret = invitations.invite(str(purpose), request.user)
        return _show_links(request, f"Invitation as {purpose}", [secret], "7 days", reverse("people"))
    if "revoke" in request.POST:
        unused.delete()
        return redirect("people")
    users = User.objects.filter(is_active=True).order_by("username")
    listed = users.annotate(is_researcher=Exists(people.researchers().filter(pk=OuterRef("pk"))))
    return render(
        request, "accounts/people.html", {"page": page_of(request, listed), "unused": unused.count()}
    )


@require_POST
@never_cache
def change_person(request: Request, user_id: int) -> HttpResponse:
    require_administrator(request.user)
    user = get_object_or_404(User, pk=user_id, is_active=True)
    if "reset" in request.POST:
        secret = invitations.invite(Purpose.RESET, request.user, user=user)
        return _show_links(request, f"Password reset for {user}", [secret], "a day", reverse("people"))
    if "remove" in request.POST:
        people.remove(user)
        messages.success(request, f"The account is closed. Its judgments are kept, as those of “{user}”.")
    else:
        people.set_site_role(user, cleaned(SiteRole(request.POST))["site_role"])
        messages.success(
            request, f"{user} is now {'an' if user.is_superuser else 'a'} {request.POST['site_role']}."
        )
    return redirect("home" if user == request.user else "people")


def account(request: Request) -> HttpResponse:
    form = _with_short_hints(PasswordChangeForm(request.user, request.POST or None))
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("account")
    return render(request, "accounts/account.html", {"form": form})


@require_POST
@never_cache
def create_token(request: Request) -> HttpResponse:
    secret = people.create_token(request.user, cleaned(NewToken(request.POST))["name"])
    hint = "It is shown only now. Whoever has it can do all that you can, until you revoke it."
    return _show_secrets(request, "Your new API token", [secret], hint, reverse("account"))


@require_POST
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    get_object_or_404(request.user.tokens, pk=token_id).delete()
    return redirect("account")
