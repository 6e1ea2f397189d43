from benchmarks.site import Site

REQUESTS = """
from django.test import Client
plain, proxied = Client(SERVER_NAME="lab.example"), {"X-Forwarded-Proto": "https"}
print(plain.get("/sign-in/").url)
print(Client(SERVER_NAME="other.example").get("/sign-in/", headers=proxied).status_code)
page = plain.get("/sign-in/", headers=proxied)
print(page.cookies["csrftoken"]["secure"], page["Strict-Transport-Security"])
"""


def test_a_site_behind_https_passes_the_deployment_check_and_answers_only_to_its_name(tmp_path):
    site = Site(tmp_path / "site", {"RELEVUE_URL": "https://lab.example"})
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING")
    assert site.python(REQUESTS).split() == [
        "https://lab.example/sign-in/",
        "400",
        "True",
        "max-age=31536000",
    ]
