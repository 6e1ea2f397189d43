import re
import sys

import pytest

from benchmarks.harness import ROOT
from cbir_common.errors import InputError
from retrieval.engine import descriptors, methods
from retrieval.engine.descriptors import plugins
from tests.retrieval.engine.descriptors.pictures import nearest, photo

ENTRY_POINTS = """[relevue.descriptors]
brightness = brightness:DESCRIPTOR
color = brightness:DESCRIPTOR
broken = no_such_module:DESCRIPTOR
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The example in the manual, installed as pip would leave it."""
    manual = (ROOT / "docs" / "descriptors.md").read_text()
    (tmp_path / "brightness.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    record = tmp_path / "brightness-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: brightness\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    plugins.installed.cache_clear()
    yield
    plugins.installed.cache_clear()
    sys.modules.pop("brightness", None)


def test_an_installed_package_adds_a_descriptor(package):
    assert methods.parse("brightness+color").descriptors == ["brightness", "color"]
    assert nearest("brightness", [photo("page"), photo("rocket")], [photo("rocket").rotate(180)]) == [1]


def test_a_faulty_package_is_reported_and_harms_nothing(package, caplog):
    assert descriptors.names().count("color") == 1
    assert descriptors.get("color").name == "color"
    assert "“broken” (no_such_module:DESCRIPTOR) is left out: No module named" in caplog.text
    with pytest.raises(InputError, match=r"no descriptor “broken”\. Choose from: color, .*brightness"):
        descriptors.get("broken")
