"""Prints, for each of the paper's panels, how many times fewer updates SSD needs than each baseline.

Usage: panels.py RESULT_FOLDER...

The target is the lower of the two mean curves' best points. Each cost is where that curve first crosses it,
interpolated against the logarithm of the updates. Below 1, the baseline is the faster. Points in doubt set
no target, and a crossing next to one gives "?".
"""

import csv
import json
import math
import statistics
import sys
from collections import defaultdict
from pathlib import Path

BASELINES = ("sgd", "adagrad", "rmsprop")
# A point in doubt has the value NaN.
Curve = list[tuple[int, float]]


def mean_curves(folder: Path) -> dict[str, Curve]:
    """Over the seeds, for each optimizer all of whose final runs are done."""
    runs = json.loads((folder / "summary.json").read_text())["runs"]
    finals = [run for run in runs if run["role"] == "final"]
    unfinished = {run["optimizer"] for run in finals if run["status"] != "done"}
    optimizers = {run["id"]: run["optimizer"] for run in finals if run["optimizer"] not in unfinished}
    values: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with open(folder / "curves.csv", newline="") as file:
        for row in csv.DictReader(file):
            if row["run"] in optimizers and int(row["update"]) > 0:
                value = math.nan if row.get("warned") == "true" else float(row["value"])
                values[optimizers[row["run"]]][int(row["update"])].append(value)
    return {
        name: [(update, statistics.fmean(points[update])) for update in sorted(points)]
        for name, points in values.items()
    }


def updates_to_reach(curve: Curve, target: float) -> float:
    index = next(i for i, (_, value) in enumerate(curve) if value >= target)
    if index == 0:
        return curve[0][0]
    (before, low), (after, high) = curve[index - 1], curve[index]
    return before * math.pow(after / before, (target - low) / (high - low))


def speed_up(ours: Curve, theirs: Curve) -> str:
    sound = [[value for _, value in curve if not math.isnan(value)] for curve in (ours, theirs)]
    if not all(sound):
        return "?"
    target = min(max(values) for values in sound)
    ratio = updates_to_reach(theirs, target) / updates_to_reach(ours, target)
    return "?" if math.isnan(ratio) else f"{ratio:.2f}"


def main() -> None:
    print(f"{'SSD, times fewer updates than':<32}" + "".join(f"{name:>10}" for name in BASELINES))
    for folder in map(Path, sys.argv[1:]):
        curves = mean_curves(folder) if (folder / "curves.csv").exists() else {}
        if "ssd" in curves and curves.keys() & set(BASELINES):
            ssd = curves["ssd"]
            cells = (speed_up(ssd, curves[name]) if name in curves else "-" for name in BASELINES)
            print(f"{folder.name:<32}" + "".join(f"{cell:>10}" for cell in cells))


if __name__ == "__main__":
    main()
