"""What the admin panel's pages share."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html


class ReadOnly(admin.ModelAdmin):
    """Changes go through the services, which keep pools, labels and files in step. Here one only looks."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def thumbnail(url: str) -> str:
    return format_html('<img src="{}" alt="" height="64" loading="lazy">', url)
