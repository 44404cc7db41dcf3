"""Writes the files of docs/plugin-guide.md and runs its commands, against the build tree."""

import os

import numpy as np
from support.building import finished_runs, scores, shell, write_page_files
from support.program import PROGRAM


def test_from_nothing_to_a_report(tmp_path):
    files, commands = write_page_files("plugin-guide.md", tmp_path)
    assert files == {"CMakeLists.txt", "adabelief.cpp", "decorrelate.cpp", "noisy_or.cpp", "compare.json"}
    path = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    output = shell(commands, tmp_path, path)
    assert output.count("0 failed") == 3
    assert ">decorrelate.condition</text>" in (tmp_path / "results" / "compare" / "report.html").read_text()

    runs = [run for run in finished_runs(tmp_path / "results" / "compare") if run["model"] == "noisy_or"]
    assert {run["optimizer"] for run in runs} == {"ssd", "adam", "adabelief", "decorrelate"}
    shell("schatten run compare.json --plugin-path build --set train.updates=0 --set optimizers=ssd "
          "--out start",
          tmp_path, path)
    untrained = max(scores(run)["exact"] for run in finished_runs(tmp_path / "start"))
    for run in runs:
        assert abs(scores(run)["ais"] - scores(run)["exact"]) < 0.1
        assert scores(run)["exact"] > untrained + 0.3
        assert np.load(tmp_path / "results" / "compare" / run["path"] / "model.npz")["W1"].shape == (12, 5)
