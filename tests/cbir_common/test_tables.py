import csv
import io

import pytest

from cbir_common.errors import InputError
from cbir_common.spreadsheets import read_table
from cbir_common.tables import Table

COLUMNS = {"image": ("file name",), "label": (), "note": ()}
SAVED = [
    'image,label\n007,1\n"a, b.jpg",0\n',
    "\ufeffLabel;File_Name\r\n1;007\r\n;\r\n0;a, b.jpg\r\n",
    "sep=;\nLabels, May 2026\n\n;IMAGE ; label;\n; 007 ;1\n;a, b.jpg;0;\n",
    "# exported\nimage\tlabel\r007\t1\r# page 2\rimage\tlabel\ra, b.jpg\t0",
]


@pytest.mark.parametrize("text", SAVED)
def test_csv_as_spreadsheets_save_it_gives_the_same_rows(text):
    rows = read_table(text.encode(), "labels.csv", COLUMNS, optional=["note"])
    assert [(row["image"], row["label"], row["note"]) for row in rows] == [
        ("007", "1", ""),
        ("a, b.jpg", "0", ""),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"picture,label\na,1\n", "labels.csv has no header row with the columns image, label"),
        (b'image,label\n"a\nb",1\nc\n', "labels.csv, line 4: the label is missing"),
        (b"image,label\na, b.jpg,1\n", "line 2: there are 3 cells for 2 columns"),
        (b'image,label\n"a,1\nb,1\n', "line 2: this is not CSV"),
        (b"image,label,label\na,1,0\n", "line 1: two columns are called “label”"),
        (b"image,label\ncaf\xe9,1\n", "line 2: this is not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data, "labels.csv", COLUMNS, optional=["note"])


def test_text_cannot_act_as_a_formula_and_comes_back_unchanged():
    names = ["=1+1", "+x", "-x", "@x", "'=x", "'plain", "#1.jpg", "a;=b"]
    text = Table(["image", "label"], [[name, -0.5] for name in names]).csv()
    written = list(csv.reader(io.StringIO(text)))[1:]
    assert not [name for name, _ in written if name[0] in "=+-@"]
    assert {value for _, value in written} == {"-0.5"}
    assert [row["image"] for row in read_table(text.encode(), "", COLUMNS, ["note"])] == names


def test_text_cannot_act_as_latex():
    text = Table(["run", "MAP"], [["[1] \\input{x} 5% a_b & ^^5c\n\n$", 0.5]], "a}").latex()
    assert r"\caption{a\}}" in text
    assert (
        r"{[}1{]} \textbackslash{}input\{x\} 5\% a\_b \& "
        r"\textasciicircum{}\textasciicircum{}5c \$ & 0.5000 \\"
    ) in text


def test_text_cannot_act_as_markdown_or_html():
    text = Table(["run", "MAP"], [["<b>|![x](y)\n", None]]).markdown()
    assert text == "| run | MAP |\n| --- | ---: |\n| &lt;b&gt;\\|!\\[x\\](y) | – |\n"


def test_a_cell_can_be_bold_and_a_tiny_value_does_not_become_zero():
    table = Table(["p"], [[0.00001], [0.5]], bold=[(0, 0)])
    assert "\\textbf{1.0e-05} \\\\\n0.5000" in table.latex()
    assert "| **1.0e-05** |\n| 0.5000 |" in table.markdown()
