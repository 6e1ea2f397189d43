from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render

from retrieval.asking import hosts
from retrieval.asking.models import ImageHost
from retrieval.web import Request, cleaned


class HostChange(forms.Form):
    address = forms.CharField(label="Host", max_length=300)
    remove = forms.BooleanField(required=False)


def image_hosts(request: Request) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only an administrator can list image hosts.")
    if request.method == "POST":
        change = cleaned(HostChange(request.POST))
        (hosts.unlist_host if change["remove"] else hosts.list_host)(change["address"])
        return redirect("hosts")
    return render(request, "asking/hosts.html", {"hosts": ImageHost.objects.all()})
