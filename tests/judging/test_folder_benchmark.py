import json
from io import StringIO

import pytest
from django.core.management import call_command

from cbir_common.errors import InputError
from tests import builders


def benchmark(*words):
    output, said = StringIO(), StringIO()
    call_command("benchmark", "both", "--method=color", *map(str, words), stdout=output, stderr=said)
    return output.getvalue(), said.getvalue()


def test_splits_qrels_and_tables(owner, tmp_path):
    builders.picture_folder(tmp_path / "both" / "query", each=1)
    builders.picture_folder(tmp_path / "both" / "gallery", each=4, first=10)
    collection = builders.make_collection(tmp_path / "both", owner, "both")
    output, said = benchmark("--split", "query", "gallery", "-mRecall@1", "-mnum_ret", "-mbpref", "--json")
    expected = {"Recall@1": 0.25, "success@1": 1, "num_ret": 3 * 12, "bpref": 1}
    assert json.loads(output) == {"queries": 3, "methods": {"color": expected}}
    assert "call Recall@1 is success@1" in said

    *reds, query = sorted(collection.images.filter(name__contains="/red/").values_list("name", flat=True))
    truth = {query: {"easy": reds[:2], "hard": reds[2:3], "junk": reds[3:]}}
    (qrels := tmp_path / "truth.json").write_text(json.dumps(truth))
    output, _ = benchmark("--qrels", qrels, "--setup=hard", "-mAP_trapezoid", "-mnum_ret", "--format=latex")
    assert r"color & 1.0000 & 11 \\" in output
    with pytest.raises(InputError, match="no image in a folder “test/”"):
        benchmark("--split", "query", "test")
