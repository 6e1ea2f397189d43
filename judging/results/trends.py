"""Each engine's runs in the order in which they were made, all scored on today's labels."""

from dataclasses import dataclass, replace

import numpy as np
from django.utils import timezone
from django.utils.dateformat import format as dated

from cbir_common import charts
from cbir_common.charts import Figure, plain
from cbir_common.wording import counted
from judging.evaluation.comparison import Comparison
from judging.results import figures
from judging.results.listings import Listing, Shown, named, number
from judging.results.scope import Scope
from judging.results.summaries import Row, share_cell
from judging.runs.models import Engine, Run
from judging.scoring.run_sets import Scores
from judging.scoring.scorecards import Scorecard


@dataclass(frozen=True)
class Trend:
    scope: Scope
    runs: list[Run]
    comparison: Comparison
    judged: Scores
    engines: dict[Engine, list[int]]
    """The places of each one's runs, oldest first."""
    note: str

    @classmethod
    def of(cls, scope: Scope) -> "Trend | None":
        """Where queries have been added since an older run, it is on those that every run answers."""
        if scope.snapshot:
            return None
        scorecard, run_set, note = scope.scorecard, scope.run_set, ""
        columns = np.arange(len(run_set.query_ids))
        pooled = (
            set.intersection(*(set(block.run_ids) for block in run_set.blocks)) if len(columns) else set()
        )
        if older := [run for run in run_set.left_out if run.engine_id and run.pk in pooled]:
            lacking = {run.pk for run in older}
            shared = np.array([lacking.isdisjoint(table.incomplete_run_ids) for table in run_set.tables])
            if shared.any():
                run_set, columns = (
                    replace(run_set, runs=run_set.runs + older),
                    columns[shared[run_set.topic_of_query]],
                )
                study_state = replace(scope.study_state, run_set=run_set)
                study_state.is_live = False
                scorecard = Scorecard(study_state, scope.measure, run_set)
                note = (
                    f"These scores are on the {counted(len(columns), 'query')} that all of the runs answer."
                )
        comparison = scorecard.among(columns) if note else scorecard.comparison
        order = sorted(range(len(run_set.runs)), key=lambda at: run_set.runs[at].created)
        engines = {
            engine: places
            for engine in scope.study.engines.all()
            if (places := [at for at in order if run_set.runs[at].engine_id == engine.pk])
        }
        if not (comparison and engines):
            return None
        judged = run_set.judged_share()[:, columns[scorecard.scored[columns]]].mean(axis=1)
        return cls(scope, run_set.runs, comparison, judged, engines, note)

    def _change(self, now: int, before: int) -> str:
        pair = self.comparison.among([now, before])
        if not pair.decided:
            return "too little judged to tell"
        if pair.lead.tied:
            return "no change"
        if self.scope.is_unchecked:
            return f"{'better' if pair.winner == 0 else 'worse'}, if the model is right"
        sure = "clearly " if pair.lead.is_clear else ""
        return f"{sure}{'better' if pair.winner == 0 else 'worse'}{'' if sure else ', which could be chance'}"

    def sentence(self) -> str:
        scope, said = self.scope, []
        for engine, places in self.engines.items():
            now, *before = (number(scope.shown(self.comparison.values[at])) for at in places[:-3:-1])
            since = f", after {before[0]}: {self._change(places[-1], places[-2])}" if before else ""
            said.append(f"{engine} has {scope.qualifier.lower()}{scope.label} {now}{since}.")
        return " ".join(said)

    def _url(self, now: int, before: int | None) -> str:
        pair = [] if before is None else [self.runs[now], self.runs[before]]
        if not pair or not set(pair) <= set(self.scope.run_set.runs):
            return ""
        return self.scope.url("results-compare", first=pair[0].pk, second=pair[1].pk)

    def listing(self) -> Listing:
        scope, values, rows = self.scope, self.comparison.values, list[Row]()
        for engine, places in self.engines.items():
            for now, before in reversed(list(zip(places, [None, *places], strict=False))):
                run, change = self.runs[now], Shown(None)
                if before is not None:
                    gain = float(values[now] - values[before])
                    change = Shown(gain, self._url(now, before), f"{gain:+z.3f}")
                made = timezone.localtime(run.created)
                when = Shown(made.isoformat(timespec="seconds"), text=dated(made, "j M Y, H:i"))
                rows.append(
                    [
                        named(run),
                        engine.name,
                        when,
                        scope.shown(values[now]),
                        change,
                        share_cell(self.judged[now]),
                    ]
                )
        header = ["Run", "Engine", "Made", scope.heading, "Change", "Judged"]
        return Listing("over-time", "Each engine's runs", header, rows, self.note)

    def figure(self) -> Figure:
        traces = [
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": plain(engine.name),
                "x": [f"{timezone.localtime(self.runs[at].created):%Y-%m-%d %H:%M:%S}" for at in places],
                "y": self.comparison.values[places],
                "line": {"color": self.runs[places[0]].colour},
                "marker": {"size": 10, "symbol": np.where(self.judged[places] < 1, "circle-open", "circle")},
                "hovertext": [plain(self.runs[at].name) for at in places],
                "customdata": [
                    {"url": self._url(*pair)} for pair in zip(places, [None, *places], strict=False)
                ],
                "hovertemplate": "%{hovertext}: %{y:.3f}<extra></extra>",
            }
            for engine, places in self.engines.items()
        ]
        yaxis = figures.titled(self.scope.heading) | {"rangemode": "normal"}
        return charts.figure(traces, xaxis={"type": "date"}, yaxis=yaxis)
