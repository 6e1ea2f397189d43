import gzip
import io

import pytest

from cbir_common.errors import InputError
from judging.evaluation import trec_lines
from judging.evaluation.trec import read_run

QRELS = "007 0 01 1\n007 0 1 0\n007 0 é#.jpg 2\n7 0 1e3 1\n"
RUN = (
    "007 Q0 1 1 2.5 tag\n007 Q0 01 2 1.5 tag\n007 Q0 é#.jpg 3 -0.5 tag\n7 Q0 1000 1 2 tag\n7 Q0 1e3 2 1 tag\n"
)
SAVED = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padding": lambda text: "  " + text.replace(" ", " \t  ").replace("\n", "  \n  "),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n \n\n"),
    "comments": lambda text: "# made today\n" + text.replace("\n", '\n# a "b c d e f g h\n'),
    "no last newline": lambda text: text.rstrip(),
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
    "commas": lambda text: "\ufeff" + text.replace(" ", ",").replace("\n", "\r\n"),
    "commas and spaces": lambda text: text.replace(" ", ", "),
    "semicolons": lambda text: text.replace(" ", ";").replace(".5", ",5") + ";;;\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result_and_ids_stay_text(evaluate, save):
    topics = evaluate(save(QRELS), save(RUN), "map")["topics"]
    assert topics == {"007": {"map": pytest.approx((1 / 2 + 2 / 3) / 2)}, "7": {"map": 0.5}}


def test_a_spreadsheet_may_have_a_title_and_its_own_order_of_columns(evaluate):
    qrels = "Labels of May;;\n\nRelevance;Image;Topic\n1;my photo.jpg;q\n"
    assert evaluate(qrels, "q Q0 my%20photo.jpg 1 1 t\n", "map")["mean"] == {"map": 1}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"7 Q0 x 1 0.2", "too few fields"),
        (b"7 Q0 x 1 high tag", "the score “high” is not a number"),
        (b"7 Q0 x 1 0,5 tag", "the score “0,5” is not a number"),
        (b"7 Q0 my photo.jpg 1 0.5 tag", "A space in an id is written %20"),
        (b"7 Q0 \xe9 1 0.5 tag", "not UTF-8"),
    ],
)
@pytest.mark.parametrize("block", [20, 1000])
def test_a_bad_line_is_named_by_file_and_number(evaluate, monkeypatch, block, line, cause):
    monkeypatch.setattr(trec_lines, "BLOCK_BYTES", block)
    with pytest.raises(InputError, match=f"run, line 9: .*{cause}"):
        evaluate(QRELS, f"# comment\n\n{RUN}\n".encode() + line)


@pytest.mark.parametrize(
    ("qrels", "message"),
    [
        (RUN, "qrels, line 1: there are too many fields"),
        ("7 0 a 1\n7 0 b 0.5\n", "qrels, line 2: the label 0.5 is not a whole number"),
        ("# nothing\n", "qrels is empty"),
        ("", "qrels is empty"),
        (gzip.compress(QRELS.encode(), mtime=0)[:-9], "qrels cannot be read"),
    ],
)
def test_unusable_qrels_are_refused(evaluate, qrels, message):
    with pytest.raises(InputError, match=message):
        evaluate(qrels, RUN)


def test_a_file_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(InputError, match="more than 1 MB"):
        read_run(io.BytesIO(gzip.compress(b"\n" * (2 << 20))), "big.gz", limit=1 << 20)
