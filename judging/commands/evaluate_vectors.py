"""Rank vectors by cosine, and score them against complete ground truth as papers do."""

import argparse
import json
import sys

from cbir_common.tables import shown
from judging.evaluation.trec_output import means_of
from judging.evaluation.vectors.evaluating import MEASURES, Vectors, score_vectors
from judging.evaluation.vectors.protocols import REVISITED_MEASURES, Rules


def main(argv: list[str]) -> None:
    options = _parser().parse_intermixed_args(argv)
    scores = score_vectors(
        Vectors(options.gallery, options.labels, options.ids),
        Vectors(options.queries, options.query_labels, options.query_ids),
        Rules.of(vars(options)),
        options.measures,
    )
    sys.stderr.writelines(f"{notice}\n" for notice in scores.notices)
    means = means_of(scores.values)
    if options.json:
        print(json.dumps({"queries": len(scores.queries), "mean": means}))
        return
    lines = {"queries": len(scores.queries), **means}
    print("\n".join(f"{name:<{max(map(len, lines))}}  {shown(value)}" for name, value in lines.items()))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("relevue evaluate_vectors", description=__doc__)
    add = parser.add_argument
    add("gallery", metavar="GALLERY.npy", help="a row for each image")
    add("labels", nargs="?", metavar="LABELS", help="each row's class, one on each line or as .npy")
    add("--queries", metavar="Q.npy", help="without it, each row asks and is left out of its own ranking")
    add("--query-labels", metavar="FILE", help="each query's class")
    add("--ids", metavar="FILE", help="each row's id in qrels and lists; without it, its number from 0")
    add("--query-ids", metavar="FILE", help="the same for the queries")
    usual = f"{' '.join(MEASURES)}, or with --setup {' '.join(REVISITED_MEASURES)}"
    add("-m", "--measure", dest="measures", action="append", help=f"may be repeated (default: {usual})")
    add("--json", action="store_true", help="print the scores as JSON")
    Rules.add_arguments(parser)
    return parser
