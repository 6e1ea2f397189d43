from django.contrib.auth import views as auth
from django.urls import path

from cbir_site.accounts import views

TEAM = "studies/<int:study_id>/team"

urlpatterns = [
    path("sign-in/", auth.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("join/<slug:secret>/", views.invitation, name="invitation"),
    path("account/", views.account, name="account"),
    path("account/tokens", views.create_token, name="token-create"),
    path("account/tokens/<int:token_id>/revoke", views.revoke_token, name="token-revoke"),
    path("people/", views.people_page, name="people"),
    path("people/<int:user_id>", views.change_person, name="person-change"),
    path(f"{TEAM}/invite", views.invite_members, name="team-invite"),
    path(f"{TEAM}/revoke", views.revoke_invitations, name="team-revoke"),
    path(f"{TEAM}/<int:user_id>/reset", views.reset_member, name="team-reset"),
]
