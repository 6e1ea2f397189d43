"""Runs and labels as other tools write them score as their TREC lines do."""

import gzip
import io
import json

import pytest
import pytrec_eval

from cbir_common.errors import InputError
from judging.evaluation import trec_lines
from judging.evaluation.trec import read_qrels, read_run

LABELS = {"1": {"0": 1, "12": 2, "13": 0, "19": 1}, "02": {"14": 1, "0": 0, "13": 3}}
SCORES = {"1": {"13": 9.5, "12": 8.25, "0": 7.0}, "02": {"14": 6.5, "15": 3.0, "0": 1.0, "13": -2.0}}


def rows(pattern, values, header=""):
    return header + "".join(
        pattern.format(q=query, d=name, x=x, rank=rank, rank0=rank - 1, distance=10 - x) + "\n"
        for query, found in values.items()
        for rank, (name, x) in enumerate(found.items(), 1)
    )


QRELS, RUN = rows("{q} 0 {d} {x}", LABELS), rows("{q} Q0 {d} {rank} {x} t", SCORES)
MARCO = rows("{q}\t{d}\t{rank}", SCORES)
RUNS = {
    "MS MARCO": MARCO,
    "MS MARCO from 0": rows("{q} {d} {rank0}", SCORES),
    "MS MARCO sorted by id": "".join(sorted(MARCO.splitlines(keepends=True))),
    "MS MARCO with commas": MARCO.replace("\t", ","),
    "three columns with scores": rows("{q}\t{d}\t{x}", SCORES),
    "ColBERT": rows("{q}\t{d}\t{rank}\t{x}", SCORES),
    "BEIR's run file": rows("{q} Q0 {d} 0 {x} beir", SCORES),
    "JSON": json.dumps(SCORES),
    "JSON, indented and packed": gzip.compress(json.dumps(SCORES, indent=2).encode(), mtime=0),
    "JSON lists": json.dumps({query: list(map(int, found)) for query, found in SCORES.items()}),
    "JSON, a query on each line": "\n".join(json.dumps({query: found}) for query, found in SCORES.items()),
    "JSON records": "[" + rows('{{"q_id": "{q}", "doc_id": {d}, "score": {x}}},', SCORES)[:-2] + "]",
    "headed with spaces": rows("{q} {d} {x}", SCORES, "qid cid score\n"),
    "headed TREC": "qid Q0 docno rank score tag\n" + RUN,
    "ranks alone": rows("{q},{d},{rank}", SCORES, "qid,pid,rank\n"),
    "distances": rows("{q},{d},{distance}", SCORES, "query,image,distance\n"),
    "PyTerrier": rows("{q},{rank},{d},{rank0},{x},a b", SCORES, "qid,docid,docno,rank,score,query\n"),
    "written twice": RUN + RUN,
    "junk after the tag": RUN.replace(" t\n", " t and 3 more\n"),
}
LABEL_FILES = {
    "BEIR with a repeat": rows("{q}\t{d}\t{x}", LABELS, "query-id\tcorpus-id\tscore\n") + "1\t12\t2\n",
    "BEIR without its header": rows("{q}\t{d}\t{x}", LABELS),
    "qid cid score": rows("{q}\t{d}\t{x}", LABELS, "qid\tcid\tscore\n"),
    "Quepid": rows("{q},{d},{x}.0", LABELS, "query,docid,rating\n") + "02,15,\n3,,\n4\n5,12,\n",
    "JSON": json.dumps(LABELS | {"3": {}, "4": {"12": None}}),
    "JSON lines": rows('{{"query-id": "{q}", "corpus-id": "{d}", "score": "{x}"}}', LABELS),
    "written twice": QRELS + QRELS,
}


def assert_right(result):
    expected = pytrec_eval.RelevanceEvaluator(LABELS, {"map", "ndcg"}).evaluate(SCORES)
    assert result["topics"] == {query: pytest.approx(values) for query, values in expected.items()}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_a_run_scores_alike_in_every_form(evaluate, run):
    assert_right(evaluate(QRELS, run, "map", "ndcg"))


@pytest.mark.parametrize("qrels", LABEL_FILES.values(), ids=LABEL_FILES)
def test_labels_score_alike_in_every_form(evaluate, qrels):
    assert_right(evaluate(qrels, RUN, "map", "ndcg"))


def test_json_may_be_one_long_line(evaluate, monkeypatch):
    monkeypatch.setattr(trec_lines, "BLOCK_BYTES", 8)
    monkeypatch.setattr(trec_lines, "LINE_BYTES", 20)
    assert_right(evaluate(QRELS, json.dumps(SCORES), "map", "ndcg"))


def read(reader, text, **options):
    return reader(io.BytesIO(text.encode()), "file", **options)


@pytest.mark.parametrize(
    "pattern",
    ["{q}\tQ0\tholiday {d}\t{rank}\t{x}\tt", "{q}\tholiday {d}\t{rank}", "{q},holiday {d},{rank},{x}"],
)
def test_between_tabs_or_commas_a_space_belongs_to_the_id(evaluate, pattern):
    assert_right(evaluate(rows("{q}\t0\tholiday {d}\t{x}", LABELS), rows(pattern, SCORES), "map", "ndcg"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RUN + "1 Q0 holiday 12 4 0.5 t\n", "line 8: .* A space in an id is written %20"),
        ("1 Q0 holiday 12 1 0.5 t\n", "line 1: .* A space in an id is written %20"),
        (MARCO + "1 holiday 12 4\n", "line 8: .* A space in an id is written %20"),
        (RUN + "1 Q0 12 2 8.5 t\n", "line 8: “12” is listed a second time"),
        (RUN + "1 Q0 77 1 3 other\n", "line 8: the run “other” answers the query “1” after the run “t”"),
        (rows("{q} {d} {x} {rank}", SCORES), "the third does not count each query's results"),
        (QRELS, "“0” is listed a second time"),
        ("ask,hit,merit\n1,12,3\n", "headings “ask”, “hit”, “merit”, and none is known as the query or"),
        ("qid docno merit\n1 12 3\n", "headings “qid”, “docno”, “merit”, and none is known as the score"),
        ('[{"qid": 1, "hit": 2, "score": 3}]', "“qid”, “hit”, “score”, and none is known as the image"),
        ('{"1": {"12": 1, "12": 2}}', "entry 2: “12” is listed a second time"),
        ('{"1": {"12": NaN}}', "entry 1: the score “NaN” is not a number"),
        ('{"1": {"12": {"score": 1}}}', "JSON of an unknown shape"),
        ('{"1": {"\\ud800": 1}}', "not text"),
        ('{"1": {"12": 1', "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        ("{}", "is empty"),
        ("[]", "is empty"),
    ],
)
def test_a_run_that_is_unclear_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(read_run, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (QRELS + "1 0 12 1\n", "line 8: “12” is listed a second time .* with another label"),
        ("query,docid,stars\n1,12,3\n", "“query”, “docid”, “stars”, and none is known as the label"),
        ("query,docid,rating\n1,,3\n", "line 2: the image is missing"),
        ("query,docid,rating\n1,12,\n", "holds no labels"),
        ("docid,rating\n12,1\n", "none is known as the query"),
    ],
)
def test_labels_that_are_unclear_are_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(read_qrels, text)


def test_labels_for_a_study_go_by_topic():
    qrels = read(
        read_qrels, "query,topic,file,verdict\nq,cats,a,Yes\nq,,b,not_relevant\nq,,c,\n", topic="my dogs"
    )
    assert qrels.labels["query", "id", "label"].rows() == [("cats", "a", 1), ("my%20dogs", "b", 0)]
    assert qrels.unrated == 1


def ids(run):
    return "".join(run.results["id"])


DISTANCES = {"q": {name: place / 7 for place, name in enumerate("abcdefghijkl")}}


@pytest.mark.parametrize(
    "text",
    [
        rows("{q} Q0 {d} {rank} {x} t", DISTANCES),
        "".join(sorted(rows("{q} Q0 {d} {rank} {x} t", DISTANCES).splitlines(keepends=True), key=len)),
        "".join(reversed(rows("{q} {d} {rank}", DISTANCES).splitlines(keepends=True))),
        rows("{q} {d} {rank} {x}", DISTANCES),
        rows("{q} {d} {x}", DISTANCES),
        rows("{q},{d},{x}", DISTANCES, "query,image,score\n"),
        json.dumps(DISTANCES),
    ],
)
def test_scores_that_reverse_the_files_order_need_a_choice(text):
    with pytest.raises(InputError, match=r"may be distances.*--order rank"):
        read(read_run, text)
    assert ids(read(read_run, text, order="rank")) == "abcdefghijkl"
    assert ids(read(read_run, text, order="score")) == "lkjihgfedcba"


@pytest.mark.parametrize(
    ("ranks", "noticed"), [("1234", False), ("0000", False), ("----", False), ("1243", True), ("4321", True)]
)
def test_sloppy_ranks_are_ignored_as_in_trec_eval(ranks, noticed):
    run = read(
        read_run,
        "".join(f"q Q0 {d} {rank} {x} t\n" for d, rank, x in zip("abcd", ranks, "9753", strict=True)),
    )
    assert (ids(run), bool(list(run.notices()))) == ("abcd", noticed)


def test_the_command_scores_distances_only_as_it_is_told(evaluate):
    qrels, run = "q 0 a 1\n", rows("{q} Q0 {d} {rank} {x} t", DISTANCES)
    with pytest.raises(InputError, match=r"rank 1 has the score 0 and rank 2 has the score 0.142857"):
        evaluate(qrels, run, "map")
    assert evaluate(qrels, run, "map", flags=["--order", "rank"])["mean"] == {"map": 1}
    assert evaluate(qrels, run, "map", flags=["--order", "score"])["mean"] == {"map": 1 / 12}


def test_queries_under_two_tags_are_scored_together_with_a_notice(evaluate):
    result = evaluate(QRELS, rows("{q} Q0 {d} {rank} {x} t{q}", SCORES), "map", "ndcg")
    assert_right(result)
    assert "different tags are scored as one run: “t1”, “t02”" in result["notices"]
