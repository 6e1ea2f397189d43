"""docs/own-engine.md, as it is written, against two mock engines."""

import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROOT
from tests.builders import picture_bytes
from tests.judging.runs.mock_engine import hits, mock_engine

GUIDE = (ROOT / "docs/own-engine.md").read_text()


def test_the_guide_ends_in_a_failing_job(remote, token, tmp_path, monkeypatch):
    def gate():
        command = re.search(r"```sh\n(.*?)```", GUIDE, re.DOTALL)[1]
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment = os.environ | {"RELEVUE_SITE": remote.url, "PATH": path, "PYTHONPATH": str(ROOT)}
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def engine(*ids):
        return lambda asked: hits(*ids) if asked.text else (200, {}, picture_bytes())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RELEVUE_TOKEN", token)
    with mock_engine() as live, mock_engine() as staging:
        rows = "".join(f"{n},{live.url}/{n}.jpg,Thing {n}\n" for n in range(9))
        Path("catalogue.csv").write_text(f"id,picture,title\n{rows}")
        Path("queries.csv").write_text("id,text,tags\n" + "".join(f"q{n},thing {n},a;b\n" for n in range(8)))
        Path("qrels.txt").write_text("".join(f"q{q} 0 {n} {n}\n" for q in range(8) for n in range(3)))
        live.answer = engine(2, 1, 0)
        monkeypatch.setattr("sys.argv", ["setup_study.py", remote.url, live.url, staging.url])
        exec("".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)), {})

        staging.answer = engine(0, 1, 2)
        status, said = gate()
        assert (status, said.split()[-1]) == (1, "worse")
        assert "candidate   0.6199" in said  # (1 / log2(3) + 2 / 2) / (2 + 1 / log2(3))
        staging.answer = engine(5, 6, 7)
        assert gate()[0] == 3
        staging.answer = lambda asked: (400, {}, {}) if asked.text == "thing 3" else hits(2, 1, 0)
        status, said = gate()
        assert (status, "thing 3" in said) == (2, True)
        staging.answer = live.answer
        study = remote.study("Shop")
        assert len(study.runs()) == 1
        assert study.gate("live", engine="staging", keep=True, name="next")["verdict"] == "level"
        assert study.runs()[-1]["name"] == "next"
