from cbir_site import __version__


def test_the_version_is_relevues_own(site):
    assert site.run("--version") == f"Relevue {__version__}\n"
