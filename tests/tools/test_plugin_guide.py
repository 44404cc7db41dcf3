"""Writes the files of docs/plugin-guide.md and runs its commands, against the build tree."""

import os
import re

import numpy as np
from support.building import finished_runs, scores, shell
from support.program import PROGRAM, SOURCE

GUIDE = (SOURCE / "docs" / "plugin-guide.md").read_text()
FILES = dict(re.findall(r"^`([\w.]+)`\n\n```\w+\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL))
COMMANDS = re.findall(r"^```sh\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


def test_from_nothing_to_a_report(tmp_path):
    assert set(FILES) == {"CMakeLists.txt", "adabelief.cpp", "noisy_or.cpp", "compare.json"}
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    path = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    output = shell("".join(COMMANDS).replace(" && ", "\n"), tmp_path, path)
    assert output.count("0 failed") == 2

    runs = [run for run in finished_runs(tmp_path / "results" / "compare") if run["model"] == "noisy_or"]
    assert {run["optimizer"] for run in runs} == {"ssd", "adam", "adabelief"}
    shell("schatten run compare.json --plugin-path build --set train.updates=0 --set optimizers=ssd "
          "--out start",
          tmp_path, path)
    untrained = max(scores(run)["exact"] for run in finished_runs(tmp_path / "start"))
    for run in runs:
        assert abs(scores(run)["ais"] - scores(run)["exact"]) < 0.1
        assert scores(run)["exact"] > untrained + 0.3
        assert np.load(tmp_path / "results" / "compare" / run["path"] / "model.npz")["W1"].shape == (12, 5)
