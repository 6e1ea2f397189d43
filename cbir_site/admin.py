from django.apps import apps
from django.contrib import admin
from django.contrib.auth import admin as _registers_users_and_groups  # noqa: F401
from django.contrib.auth.models import Group, User

from cbir_common.admin import ReadOnly

admin.site.index_title = "Admin panel"
admin.site.enable_nav_sidebar = False
apps.get_app_config("auth").verbose_name = "People"
apps.get_app_config("axes").verbose_name = "Signing in"
admin.site.unregister([Group, User])


@admin.register(User)
class UserAdmin(ReadOnly):
    """Accounts are changed on the People page, where removing one keeps its judgments."""

    list_display = fields = ("username", "is_superuser", "is_active", "last_login", "date_joined")
    list_filter = ["is_superuser", "is_active"]
    search_fields = ["username"]
