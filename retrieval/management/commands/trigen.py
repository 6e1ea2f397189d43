import json
from argparse import ArgumentParser
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.jobs.local import run_here
from retrieval.collections.services import collection_named
from retrieval.distance_lab import lab
from retrieval.engine.metric import distances, trigen
from retrieval.indexes.distances.models import Fit


class Command(SiteCommand):
    help = "Fit a modifier to a distance, build the metric index, and try it on held-out queries."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument("--descriptor", metavar="D", default="rgb", help="default %(default)s")
        parser.add_argument(
            "--distance",
            metavar="X",
            default="jeffrey",
            help=f"one of {', '.join(distances.names())}, or any Lp such as l0.75 (default %(default)s)",
        )
        parser.add_argument(
            "--tolerance",
            metavar="T",
            type=float,
            default=0.0,
            help=f"the share of triangles that may be broken, up to {trigen.MAX_TOLERANCE} (default 0)",
        )
        parser.add_argument("--criterion", choices=trigen.CRITERIA, default=trigen.DEFAULT_CRITERION)
        parser.add_argument("--json", action="store_true", dest="as_json", help="print the report as JSON")

    def handle(self, *args: Any, as_json: bool, **options: Any) -> None:
        setting = lab.Setting.named(options["descriptor"], options["distance"], options["criterion"])
        tolerance = trigen.checked_tolerance(options["tolerance"])
        collection = collection_named(options["collection"])
        if job := lab.ensure_fits(collection, setting, [tolerance]):
            run_here(job)
        [fit] = (fit for fit in setting.fits(collection) if fit.tolerance == tolerance)
        self.stdout.write(json.dumps(fit.facts | fit.trial) if as_json else _report(fit))


def _report(fit: Fit) -> str:
    trial = fit.trial
    lines = {
        "modifier": str(fit),
        "T-error": f"{fit.t_error:.4f}",
        "intrinsic dimensionality": f"{fit.intrinsic_dimensionality:.2f}",
        "ball overlap": f"{fit.ball_overlap:.4f}",
        f"recall of {trial['neighbours']} neighbours": f"{trial['recall']:.3f} on {trial['queries']} queries",
        "distances computed": f"{trial['distance_share']:.1%} of the scan's",
        "time per query": f"{fit.milliseconds:.2f} ms; the scan takes {fit.scan_milliseconds:.2f} ms",
    }
    return "\n".join(f"{name:26}{value}" for name, value in lines.items())
