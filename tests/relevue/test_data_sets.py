from tests.judging.results.made_up import judged_study


def test_the_client_moves_a_study(remote, collection, owner):
    study = remote.study(judged_study(collection, owner).pk)
    copy = remote.import_data_set(("set.zip", study.data_set("CC0")), name="Copy")
    ours, theirs = ([run["score"] for run in one.scores()["runs"]] for one in (study, copy))
    assert (len(theirs), theirs) == (2, ours)
