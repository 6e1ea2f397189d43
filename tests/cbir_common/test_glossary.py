import re

from bs4 import BeautifulSoup
from django.template import engines
from django.utils.text import slugify

from benchmarks.harness import ROOT
from cbir_common import glossary

USE = re.compile(r"""(?:{% term |\bterm\()["']([^"']+)["']""")


def test_every_term_on_a_page_is_in_the_glossary():
    sources = [
        *ROOT.glob("templates/**/*.html"),
        *ROOT.glob("judging/**/*.py"),
        *ROOT.glob("retrieval/**/*.py"),
    ]
    used = {(name, path.name) for path in sources for name in USE.findall(path.read_text())}
    assert [use for use in used if slugify(use[0]) not in glossary.entries()] == []


def test_the_glossary_is_in_order_and_its_explanations_are_short_plain_text():
    headings = re.findall(r"^## (.+)", (ROOT / "docs/glossary.md").read_text(), re.MULTILINE)
    assert [name for name, _ in glossary.entries().values()] == sorted(headings, key=str.casefold)
    for name, explanation in glossary.entries().values():
        assert len(explanation) < 240 and not re.search(r"[\[`*<]", explanation), name


def test_a_term_adds_only_its_own_word_to_the_sentence():
    template = engines["django"].from_string('<p>All {% term "Pool" word %} pictures</p>')
    sentence = BeautifulSoup(template.render({"word": "<pooled>"}), "html.parser").p
    assert sentence.text == "All <pooled> pictures"
    assert sentence.button["data-explanation"].startswith("The pictures to judge for a topic")
