"""What `relevue evaluate` is timed against: pytrec_eval with its own readers, printing each run's means."""

import sys

import pytrec_eval

MEASURES = ("map", "P_10", "recall_100", "ndcg_cut_10", "recip_rank", "bpref")


def main(qrels: str, *runs: str) -> None:
    with open(qrels) as file:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), set(MEASURES))
    for run in runs:
        with open(run) as file:
            values = evaluator.evaluate(pytrec_eval.parse_run(file)).values()
        for name in MEASURES:
            print(f"{name} all {sum(query[name] for query in values) / len(values):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
