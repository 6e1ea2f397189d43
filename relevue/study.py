"""The client's view of a study. Runs, engines and imports are given by name or by id."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from relevue.collection import vector_files
from relevue.connection import Connection, File, Json, SiteError, several
from relevue.regions import Regions

MARKS_AT_ONCE = 1000


class Study:
    def __init__(self, site: Connection, about: Json) -> None:
        self.id, self.name = about["id"], about["name"]
        self._site, self._path = site, f"/studies/{self.id}"
        self.url = f"{site.url}{self._path}/"
        self.regions = Regions(site, self._path)

    def __repr__(self) -> str:
        return f"<Study {self.id}: {self.name}>"

    def settings(self, **changes: Any) -> Json:
        return self._site.send("PATCH", self._path, **changes) if changes else self._site.get(self._path)

    def withdraw_image(self, name: str, withdrawn: bool = True) -> None:
        self._send("PATCH", "images", name=name, withdrawn=withdrawn)

    # Queries

    def topics(self) -> list[Json]:
        return self._every("topics")

    def add_topic(self, title: str, criteria: str = "") -> Json:
        return self._send("POST", "topics", title=title, criteria=criteria)

    def queries(self) -> list[Json]:
        return self._every("queries")

    def add_queries(self, queries: str | Iterable[str | Mapping[str, Any]], preview: bool = False) -> Json:
        """Each is a text, or has `text` or `picture` and perhaps `id`, `tags`, `topic` and `criteria`."""
        given = [queries] if isinstance(queries, str) else queries
        rows = [{"text": one} if isinstance(one, str) else dict(one) for one in given]
        return self._send("POST", "queries", queries=rows, preview=preview)

    def import_queries(self, files: File | Iterable[File], preview: bool = False) -> Json:
        """A spreadsheet with any pictures that it names, or a list with one query a line."""
        return self._upload("queries/import", {"files": several(files)}, preview=preview)

    def withdraw_query(self, query: int | str, withdrawn: bool = True) -> Json:
        """By its number, or as text by the id that you gave it."""
        number = self._id("queries", query, "outside_id")
        return self._send("PATCH", f"queries/{number}", withdrawn=withdrawn)

    # Engines and runs

    def engines(self) -> list[Json]:
        return self._every("engines")

    def save_engine(self, name: str, /, **settings: Any) -> Json:
        """Adds the engine, or changes the one of that name."""
        if known := [one["id"] for one in self.engines() if one["name"] == name]:
            return self._send("PATCH", f"engines/{known[0]}", **settings)
        return self._send("POST", "engines", name=name, **settings)

    def try_engine(self, query: str = "", **settings: Any) -> Json:
        return self._send("POST", "engines/try", query=query, **settings)

    def delete_engine(self, engine: int | str) -> None:
        self._send("DELETE", f"engines/{self._id('engines', engine)}")

    def runs(self) -> list[Json]:
        return self._every("runs")

    def run_engine(self, engine: int | str, name: str = "") -> Json:
        return self._made([self._send("POST", f"engines/{self._id('engines', engine)}/runs", name=name)])[0]

    def resume_run(self, run: int | str) -> Json:
        return self._made([self._send("POST", f"runs/{self._id('runs', run)}/resume")])[0]

    def run_methods(self, *methods: str) -> list[Json]:
        return self._made(self._send("POST", "runs", methods=methods))

    def import_query_vectors(self, name: str, vectors: Any, ids: Any) -> Json:
        """An array with a row for every query, and the id of each row. The answer has their `run`."""
        answer = self._upload("query-vectors", vector_files(vectors, ids, "ids"), name=name)
        return answer | {"run": self._made([answer["run"]])[0]}

    def import_runs(self, files: File | Iterable[File], **options: Any) -> Json:
        """Options: `name`, `preview`, `allow_unmatched` and `order`. The answer's `runs` has their ids."""
        return self._site.finish(self._upload("runs/trec", {"files": several(files)}, **options))

    def rename_run(self, run: int | str, name: str) -> Json:
        return self._send("PATCH", f"runs/{self._id('runs', run)}", name=name)

    def withdraw_run(self, run: int | str, withdrawn: bool = True) -> Json:
        return self._send("PATCH", f"runs/{self._id('runs', run)}", withdrawn=withdrawn)

    # Labels

    def import_labels(self, file: File, replaces: int | str | None = None, **options: Any) -> Json:
        """Options: `name`, `topic_id`, `level`, `grades`, `complete`, `setup`, `preview` and
        `allow_unmatched`.
        """
        options["replaces"] = replaces and self._id("imports", replaces)
        options["grades"] = _grade_pairs(options)
        return self._site.finish(self._upload("labels", {"file": [file]}, **options))

    def imports(self) -> list[Json]:
        return self._every("imports")

    def set_aside(self, an_import: int | str, aside: bool = True) -> Json:
        return self._send("PATCH", f"imports/{self._id('imports', an_import)}", counts=not aside)

    def judge(self, topic: int | str, grades: Mapping[int, int]) -> None:
        """Your own grade for each image id. In a yes-or-no study, 1 is relevant and 0 is not."""
        path = f"topics/{self._id('topics', topic, 'title')}/judgments"
        marks = [
            {"key": str(uuid.uuid4()), "image_id": int(image), "grade": int(grade)}
            for image, grade in grades.items()
        ]
        for start in range(0, len(marks), MARKS_AT_ONCE):
            if refused := self._send("POST", path, marks=marks[start : start + MARKS_AT_ONCE])["refused"]:
                raise SiteError(next(iter(refused.values())))

    def judgments(self, after: int | None = None) -> list[Json]:
        return self._every("judgments", after=after)

    # Guesses

    def guessers(self) -> list[Json]:
        return self._every("guesses")

    def guess_built_in(self) -> Json:
        """With SigLIP and DINOv2."""
        return self._site.finish(self._send("POST", "guesses/built-in"))

    def import_guesses(self, file: File, **options: Any) -> Json:
        """Options: `model`, `prompt`, `level`, `grades`, `preview` and `allow_unmatched`."""
        options["grades"] = _grade_pairs(options)
        return self._site.finish(self._upload("guesses/files", {"file": [file]}, **options))

    def save_vision_model(self, name: str, /, **settings: Any) -> Json:
        """Adds it, or changes the one of that name. Nothing is sent to it."""
        if known := [one["id"] for one in self.guessers() if one["name"] == name]:
            return self._send("PATCH", f"guesses/{known[0]}", **settings)
        return self._send("POST", "guesses/endpoints", name=name, **settings)

    def ask_vision_model(self, guesser: int | str, most_requests: int | None = None) -> Json:
        """Without `most_requests`, it only says how many requests it takes and what they hold."""
        path = f"guesses/{self._id('guesses', guesser)}/ask"
        return self._site.finish(self._send("POST", path, most_requests=most_requests))

    def set_guesses_aside(self, guesser: int | str, aside: bool = True) -> Json:
        return self._send("PATCH", f"guesses/{self._id('guesses', guesser)}", counts=not aside)

    def delete_guesses(self, guesser: int | str) -> None:
        self._send("DELETE", f"guesses/{self._id('guesses', guesser)}")

    def pairs_to_guess(self, judged: bool = False) -> bytes:
        """CSV with an empty column for the grade. With `judged`, of the whole pool."""
        return self._site.download(f"{self._path}/guesses/pairs", judged=judged)

    def export_guesses(self, guesser: int | str) -> bytes:
        """A zip file, marked as model-labelled."""
        return self._site.download(f"{self._path}/guesses/{self._id('guesses', guesser)}/export")

    # Results

    def scores(self, measure: str | None = None, **options: Any) -> Json:
        """Each run's mean, and its values by topic and by query. `limit=0` gives the means alone."""
        path = f"{self._path}/scores"
        whole = self._site.get(path, measure=measure, **options)
        while not options.keys() & {"limit", "offset"} and len(whole["best_by_topic"]) < whole["topic_count"]:
            more = self._site.get(path, measure=measure, offset=len(whole["best_by_topic"]), **options)
            if _outline(more) != _outline(whole):
                raise SiteError("The study's runs or topics changed while its scores were read. Ask again.")
            whole["best_by_topic"] |= more["best_by_topic"]
            for run, rest in zip(whole["runs"], more["runs"], strict=True):
                run["topics"] |= rest["topics"]
                run["queries"] |= rest["queries"]
        return whole

    def scores_by_tag(self, measure: str | None = None, **options: Any) -> Json:
        return self._site.get(f"{self._path}/scores/tags", measure=measure, **options)

    def significance(self, baseline: int | str | None = None, **options: Any) -> Json:
        """Each run against the baseline, by default the best. Options: `measure` and `snapshot`."""
        number = baseline and self._id("runs", baseline)
        return self._site.get(f"{self._path}/significance", baseline=number, **options)

    def snapshots(self) -> list[Json]:
        return self._every("snapshots")

    def take_snapshot(self, name: str, note: str = "") -> Json:
        return self._send("POST", "snapshots", name=name, note=note)

    def delete_snapshot(self, snapshot: int | str) -> None:
        self._send("DELETE", f"snapshots/{self._id('snapshots', snapshot)}")

    def export(self, name: str, snapshot: int | None = None) -> bytes:
        """Such as `qrels.txt` or `trec.zip`."""
        return self._site.download(f"{self._path}/exports/{name}", snapshot=snapshot)

    def data_set(self, licence: str, account: str = "", pictures: bool = False) -> bytes:
        """The study as one archive, which `Client.import_data_set` takes."""
        self._site.wait(self._send("POST", "data-set", licence=licence, account=account, pictures=pictures))
        return self._site.download(f"{self._path}/data-set")

    def gate(
        self, baseline: str, file: File | None = None, timeout: float | None = None, **terms: Any
    ) -> Json:
        """As `relevue gate`, for a run `file`, an `engine` or a `run` of the study."""
        job = self._upload("gate", {"file": [file] if file else []}, baseline=baseline, **terms)
        return self._site.wait(job, timeout)

    def _every(self, part: str, **parameters: Any) -> list[Json]:
        return self._site.every(f"{self._path}/{part}", **parameters)

    def _send(self, method: str, part: str, /, **body: Any) -> Any:
        return self._site.send(method, f"{self._path}/{part}", **body)

    def _upload(self, part: str, files: Mapping[str, Iterable[File]], /, **fields: Any) -> Any:
        return self._site.upload(f"{self._path}/{part}", files, **fields)

    def _id(self, part: str, which: int | str, key: str = "name") -> int:
        if isinstance(which, int):
            return which
        if found := [one["id"] for one in self._every(part) if one[key] == which]:
            return found[0]
        raise SiteError(f"“{which}” is not among the study's {part}.", 404)

    def _made(self, runs: list[Json]) -> list[Json]:
        for run in runs:
            if run["job_id"]:
                self._site.wait(run["job_id"])
        now = {run["id"]: run for run in self.runs()}
        return [now[run["id"]] for run in runs]


def _grade_pairs(options: Json) -> list[str]:
    return [f"{old}={new}" for old, new in options.get("grades", {}).items()]


def _outline(scores: Json) -> tuple[int, list[int]]:
    return scores["topic_count"], [run["id"] for run in scores["runs"]]
