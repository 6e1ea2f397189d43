import json

import pytest

from judging.commands.evaluate import main


@pytest.fixture
def evaluate(tmp_path, capsys):
    """Run the command on a qrels and a run given as text or bytes, and return the run's JSON."""

    def run(qrels, results, *names, flags=()):
        for name, content in (("qrels", qrels), ("run", results)):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        asked = [word for name in names for word in ("-m", name)]
        main([str(tmp_path / "qrels"), str(tmp_path / "run"), "--json", *asked, *flags])
        output = capsys.readouterr()
        return json.loads(output.out)["runs"]["run"] | {"notices": output.err}

    return run
