import io
import zipfile

from tests.judging.guesses.test_vision_models import sees_hues
from tests.judging.runs.mock_engine import mock_engine


def test_a_program_asks_a_vision_model_and_imports_a_file(remote, study):
    ours = remote.study(study.pk)
    pairs = len(ours.pairs_to_guess(judged=True).splitlines()) - 1
    with mock_engine() as mock:
        mock.answer = sees_hues
        assert "s3cr3t" not in str(ours.save_vision_model("eye", url=mock.url, model="eye-2", key="s3cr3t"))
        assert ours.ask_vision_model("eye")["requests"] == pairs and not mock.asked
        assert ours.ask_vision_model("eye", most_requests=5)["left"] == pairs - 5
    ours.import_guesses(("grades.txt", b"red 0 red/3.jpg 3"), model="ours")
    ours.set_guesses_aside("eye")
    listed = [(one["name"], one["guessed"], one["counts"]) for one in ours.guessers()]
    assert listed == [("eye", 5, False), ("ours", 1, True)]
    assert b'"red","red/3.jpg",1.0,"ours"' in zipfile.ZipFile(io.BytesIO(ours.export_guesses("ours"))).read(
        "model-labelled.csv"
    )
    ours.delete_guesses("eye")
    assert len(ours.guessers()) == 1
