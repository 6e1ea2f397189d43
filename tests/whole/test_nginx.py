"""The example in docs/running.md, in a real nginx on loopback."""

import re
import socket
import ssl
import subprocess
from contextlib import closing, contextmanager, suppress
from http.client import HTTPSConnection

from benchmarks.harness import ROOT
from benchmarks.site import Site, eventually, free_port
from retrieval.search.refining.marks import MAX_MARKS
from tests.builders import picture_folder
from tests.requirements import program

CERTIFICATE = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def nginx(folder, site):
    """Yields a function that opens a connection to it."""
    binary = program("nginx", "install it, for example with `apt-get install nginx`", ["/usr/sbin"])
    openssl = program("openssl", "install it, for example with `apt-get install openssl`")
    files = ["-keyout", "privkey.pem", "-out", "fullchain.pem"]
    subprocess.run([openssl, *CERTIFICATE.split(), *files], cwd=folder, check=True, capture_output=True)
    port = free_port()
    [server] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/running.md").read_text(), re.DOTALL)
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8000", f":{site.port}")
    server = server.replace("/etc/ssl/relevue", str(folder))
    scratch = "".join(
        f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {server} }}"
    )
    trust = ssl.create_default_context(cafile=folder / "fullchain.pem")
    trust.check_hostname = False
    with subprocess.Popen([binary, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: is_listening(port), 30)
            yield lambda: closing(HTTPSConnection("127.0.0.1", port, timeout=30, context=trust))
        finally:
            process.terminate()


def test_nginx_spools_no_upload_of_a_stranger_and_passes_a_search_with_many_marks(tmp_path):
    site = Site(tmp_path / "site", {"RELEVUE_URL": "https://relevue.example.org"})
    site.run("ingest", "hues", picture_folder(tmp_path / "hues", 1))
    cookie = {"Cookie": f"sessionid={site.session()}"}
    with site, nginx(tmp_path, site) as connect:
        for path in ("/collections/1/upload", "/api/collections/1/images"):
            with connect() as connection:
                form = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": str(30 << 30)}
                # Only the start is sent, so an answer shows that nobody waited to store the rest.
                connection.request("POST", path, bytes(10_000), form)
                assert connection.getresponse().status == 401

        search = "/collections/1/search/?image=1&round=" + "%2C".join(["-1000000"] * MAX_MARKS)
        referer = {"Referer": f"https://relevue.example.org{search}"}
        with connect() as connection:
            connection.request("GET", search, headers=referer | cookie)
            assert b"hues" in connection.getresponse().read()
            connection.request("GET", search, headers=referer)
            assert connection.getresponse().headers["Location"].startswith("/sign-in/?next=")
