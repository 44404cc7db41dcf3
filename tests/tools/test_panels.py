"""The speed-ups behind docs/paper.md, on curves whose answer is known."""

import json
import math
import subprocess
import sys

from support.program import SOURCE

# Each curve is log(pace * update) + seed, so equal values take updates in the inverse ratio of the paces.
PACES = {"ssd": 10, "sgd": 1, "adagrad": 25, "rmsprop": 3}


def test_speed_ups_are_ratios_of_updates_to_a_common_target(tmp_path):
    runs = [{"id": f"{name}{seed}", "optimizer": name, "role": "final", "status": "done", "seed": seed}
            for name in PACES for seed in (1, 2)]
    runs[-1]["status"] = "diverged"
    runs.append({"id": "trial", "optimizer": "sgd", "role": "trial", "status": "done", "seed": 100})
    (tmp_path / "summary.json").write_text(json.dumps({"runs": runs}))
    rows = (f"{run['id']},{update},{math.log(PACES[run['optimizer']] * update) + run['seed']}\n"
            for run in runs for update in (1, 7, 60, 1000))
    (tmp_path / "curves.csv").write_text("run,update,value\n" + "".join(rows))

    table = subprocess.check_output([sys.executable, SOURCE / "tools/lib/panels.py", tmp_path], text=True)
    assert table.split()[-3:] == ["10.00", "0.40", "-"]

    lines = (tmp_path / "curves.csv").read_text().splitlines()
    doubted = (f"{line},{str(line.startswith('sgd1,60,')).lower()}\n" for line in lines[1:])
    (tmp_path / "curves.csv").write_text("run,update,value,warned\n" + "".join(doubted))
    table = subprocess.check_output([sys.executable, SOURCE / "tools/lib/panels.py", tmp_path], text=True)
    assert table.split()[-3:] == ["?", "0.40", "-"]
