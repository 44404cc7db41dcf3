"""The report's figures against SciPy, and its handling of lost runs, mixed results and awkward names."""

import base64
import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from report_folders import OPTIMIZERS, Folder, crowded, lead_of, make_report, result, tuning

SVG = "{http://www.w3.org/2000/svg}"


def numbers(row, field, separator="_"):
    return [float(row[name]) for name in (field, field + separator + "low", field + separator + "high")]


def interval(values):
    return [np.mean(values), *stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))]


def filled(path, scores):
    folder = Folder(path)
    for optimizer, values in scores.items():
        for seed, value in enumerate(values):
            folder.add(optimizer, seed, value)
    return folder


def words_in(file):
    return [text.text for text in ElementTree.parse(file).iter(SVG + "text")]


def test_intervals_and_paired_differences_match_scipy(tmp_path):
    random = np.random.default_rng(1)
    luck = random.normal(-100, 5, size=5)
    scores = {name: luck - gap + random.normal(0, 0.3, size=5) for name, gap in zip("abcd", (2, 0, 0.3, 1))}
    folder = filled(tmp_path, scores)
    folder.summary["runs"][:5] = folder.summary["runs"][4::-1]  # pairs go by seed, not by position
    folder.build()

    rows = folder.table("ranking")
    order = sorted(scores, key=lambda name: -scores[name].mean())
    assert [(row["rank"], row["Optimizer"]) for row in rows] == list(zip("1234", order))
    raw = [stats.ttest_rel(scores[name], scores[order[0]]).pvalue for name in order[1:]]
    holm = np.minimum(1, np.maximum.accumulate(np.sort(raw) * [6, 5, 4]))[stats.rankdata(raw).astype(int) - 1]
    for row in rows:
        assert numbers(row, "mean") == pytest.approx(interval(scores[row["Optimizer"]]))
    for row, p in zip(rows[1:], holm):
        differences = scores[row["Optimizer"]] - scores[order[0]]
        assert numbers(row, "difference") == pytest.approx(interval(differences))
        assert float(row["p_holm"]) == pytest.approx(p)
    assert len(folder.table("pairs")) == 6
    for row in folder.table("pairs"):
        test = stats.ttest_rel(scores[row["Better"]], scores[row["Worse"]])
        assert float(row["p"]) == pytest.approx(test.pvalue)
    assert numbers(folder.by_optimizer("overview")["c"], "sbn", " ") == pytest.approx(interval(scores["c"]))


@pytest.mark.parametrize("scores, expected", [
    ({"a": [-10, -20, -30], "b": [-11, -21.1, -31]}, "is significantly better than every other"),
    ({"a": [-10, -20, -30], "b": [-14, -19, -30]}, "not significantly better than: b"),
    ({"a": [-10], "b": [-90]}, "at least two finished seeds"),
    ({"a": [-10, -20], "b": [-10, -20]}, "level with b"),
])
def test_the_lead_claims_no_more_than_the_seeds_show(tmp_path, scores, expected):
    assert expected in lead_of(filled(tmp_path, scores).build())


def test_bold_is_a_lead_beyond_luck(tmp_path):
    assert 'class="n strong"' in filled(tmp_path, {"a": [-10, -20, -30], "b": [-11, -21.1, -31]}).build()
    assert 'class="n strong"' not in filled(tmp_path, {"a": [-10, -20, -30], "b": [-14, -19, -30]}).build()


def test_mean_ranks_are_tested_as_by_friedman(tmp_path):
    scores = np.random.default_rng(2).normal(size=(30, 4)) + [0, 0.2, 0.4, 0.6]
    folder = Folder(tmp_path)
    for (problem, optimizer), value in np.ndenumerate(scores):
        folder.add("abcd"[optimizer], 1, value, problem=f"p{problem}")
    folder.build()
    rows = folder.by_optimizer("mean-ranks")
    assert [float(rows[name]["mean_rank"]) for name in "abcd"] == pytest.approx(
        stats.rankdata(-scores, axis=1).mean(0))
    assert float(rows["a"]["friedman_p"]) == pytest.approx(
        stats.friedmanchisquare(*scores.T).pvalue, abs=0.01)
    nemenyi = stats.studentized_range.ppf(0.95, 4, np.inf) * np.sqrt(4 * 5 / (12 * 30))
    assert float(rows["a"]["critical_difference"]) == pytest.approx(nemenyi, abs=0.05)


@pytest.mark.parametrize("problems", [2, 12])
def test_no_gap_of_mean_ranks_is_named_that_none_could_reach(tmp_path, problems):
    folder = Folder(tmp_path)
    for problem in range(problems):
        for optimizer in range(3):
            folder.add("abc"[optimizer], 1, -optimizer, problem=f"p{problem}")
    assert ("too few for any two mean ranks" in folder.build()) == (problems == 2)


def test_a_lower_value_wins_where_the_metric_says_so(tmp_path):
    folder = Folder(tmp_path)
    for optimizer, value in (("high", 5), ("low", 3)):
        folder.add(optimizer, 1, results=[result(value, metric="error", higher_is_better=False)])
    folder.build()
    assert folder.table("ranking")[0]["Optimizer"] == "low"


@pytest.mark.parametrize("loss, reason", [({"status": "diverged"}, "diverged"),
                                          ({"status": "failed"}, "failed"),
                                          ({"results": [result(None)]}, "without a finite score")])
def test_lost_seeds_are_never_averaged_away(tmp_path, loss, reason):
    folder = filled(tmp_path, {"steady": [-20, -21, -22], "wild": [-1, -2]})
    folder.add("wild", 2, **loss)
    assert "steady scores" in lead_of(folder.build())
    wild = folder.by_optimizer("ranking")["wild"]
    assert (wild["rank"], wild["mean"]) == ("", "")
    assert wild["Notes"] == f"1 of 3 {reason}; the rest scored -1.00, -2.00"
    assert folder.by_optimizer("overview")["wild"]["sbn note"] == f"1 of 3 {reason}"


def test_unfinished_seeds_are_left_out_of_pairs_and_announced(tmp_path):
    folder = filled(tmp_path, {"a": [-1, -2, -9], "b": [-5, -7]})
    folder.add("b", 2, status="pending", path=None)
    assert "have not finished" in folder.build()
    row = folder.by_optimizer("ranking")["b"]
    assert numbers(row, "difference") == pytest.approx(interval([-4, -5]))
    assert row["Notes"] == "1 of 3 pending"


def test_results_of_different_kinds_are_ranked_apart(tmp_path):
    folder = filled(tmp_path, {"a": [-20], "b": [-21]})
    folder.add("c", 0, results=[result(-5, kind="upper_bound")])
    folder.build()
    assert [row["Optimizer"] for row in folder.table("ranking") if row["rank"]] == ["a", "b"]
    assert [row["Optimizer"] for row in folder.table("ranking-2") if row["rank"]] == ["c"]


def racing(path, **changes):
    """Curves that are straight against log updates, so that interpolation is exact: -200 + 10 log(pace k)."""
    paces = {"slow": [1, 1.1, 1.3], "fast": [9, 7, 12]}
    folder = Folder(path)
    for optimizer, cost in (("slow", 0.002), ("fast", 0.008)):
        for seed, pace in enumerate(paces[optimizer]):
            odd_one = optimizer == "fast" and seed == 1
            run = folder.add(optimizer, seed, -100 + pace, **(changes if odd_one else {}))
            folder.add_curve(run, lambda update: -200 + 10 * np.log(pace * update), cost)
    return folder, {name: np.array(values) for name, values in paces.items()}


def test_speed_ups_are_paired_ratios_of_the_time_to_the_target(tmp_path):
    folder, paces = racing(tmp_path)
    folder.build()
    fast = folder.by_optimizer("speed")["fast"]
    ratios = np.exp(interval(np.log(paces["fast"] / paces["slow"])))
    assert float(fast["updates"]) == pytest.approx(stats.gmean(1024 / paces["fast"]))
    assert numbers(fast, "updates_speed_up") == pytest.approx(ratios)
    assert numbers(fast, "seconds_speed_up") == pytest.approx(ratios / 4)
    assert "Time, in updates of slow (2 ms)" in words_in(folder.file("unit-time.svg"))


@pytest.mark.parametrize("update, known", [(8, True), (64, False), (128, False), (512, True)])
def test_no_speed_up_rests_on_a_point_in_doubt(tmp_path, update, known):
    folder, _ = racing(tmp_path)
    for point in folder.curves:
        if point[:2] == ["run-3", update]:
            point[8], point[-1] = 0, ["unsettled"]
    folder.build()
    fast = folder.by_optimizer("speed")["fast"]
    assert bool(fast["updates_speed_up"]) == known and ("in doubt" in fast["Notes"]) != known


def test_a_seed_that_loses_the_target_again_is_noted(tmp_path):
    folder, _ = racing(tmp_path)
    [*_, last] = (point for point in folder.curves if point[0] == "run-3")
    last[8] = -180
    folder.build()
    notes = {name: row["Notes"] for name, row in folder.by_optimizer("speed").items()}
    assert "fell below it" in notes["fast"] and "fell" not in notes["slow"]


def test_a_first_point_in_doubt_does_not_move_the_target(tmp_path):
    folder, paces = racing(tmp_path)
    first = next(point for point in folder.curves if point[0] == "run-0")
    first[8], first[-1] = 0, ["unsettled"]
    folder.build()
    assert float(folder.by_optimizer("speed")["fast"]["updates"]) == pytest.approx(
        stats.gmean(1024 / paces["fast"]))


def test_a_run_that_diverges_before_its_first_score_still_gets_its_cross(tmp_path):
    folder, _ = racing(tmp_path)
    folder.add("wild", 0, status="diverged", updates=1)
    folder.build()
    assert folder.file("curves-updates.svg").read_text().count("l8 8m0-8l-8 8") == 1


@pytest.mark.parametrize("changes", [{"cpu": "another kind"}, {"threads": 2}])
def test_seconds_are_compared_on_one_processor_only(tmp_path, changes):
    folder, _ = racing(tmp_path)
    folder.build()
    assert folder.file("seconds.svg")
    (tmp_path / "report" / "mine.svg").write_text("the user's own")

    folder, _ = racing(tmp_path, **changes)
    assert "Seconds are not compared" in folder.build()
    assert "seconds" not in folder.table("speed")[0]
    assert folder.table("settings")[0]["seconds"] == ""
    assert not list(tmp_path.glob("report/*seconds.svg")) + list(tmp_path.glob("report/*unit-time.svg"))
    assert folder.file("mine.svg")


def test_trials_are_counted_but_never_ranked_and_every_warning_is_shown(tmp_path):
    folder = filled(tmp_path, {"plain": [-20]})
    folder.add("tuned", 0, -10, varied={"rate": 0.1},
               tuning=tuning(at_edge=True, warnings=["widen the range"]))
    folder.add("tuned", 0, role="trial", varied={"rate": 0.1}, tuning=tuning(score=-1),
               results=[result(-1, split="validation", warnings=["weights collapsed"])])
    folder.add("tuned", 0, role="trial", varied={"rate": 1}, tuning=tuning(),
               status="failed", error="it crashed")
    folder.summary["problems"] = [{"label": "digits", "warnings": ["3 empty documents"], "rows": {},
                                   "columns": 1,
                                   "reference": {"model": "m", "status": "done", "results": [result(-7.5)]}}]
    assert "generated the data scores -7.5" in folder.build()
    assert [(row["mean"], row["trials"], row["Notes"]) for row in folder.table("ranking")] == [
        ("-10", "5", "tuned to the edge of its range"), ("-20", "0", "")]
    assert {row["Message"] for row in folder.table("warnings")} == {
        "widen the range", "ais: weights collapsed", "failed: it crashed", "3 empty documents"}


def test_rates_that_each_lists_become_one_line(tmp_path):
    folder = Folder(tmp_path)
    for rate in (0.01, 0.1, 1):
        folder.add(f"sgd rate={rate} center=true", 0, -100 - rate, varied={"rate": rate, "center": True})
    folder.build()
    assert words_in(folder.file("each-rate.svg")).count("sgd center=true") == 1


def test_a_crowded_report_has_every_part_and_every_file(tmp_path):
    folder = crowded(tmp_path)
    page = folder.build()
    files = sorted(path.name for path in (tmp_path / "report").glob("[!.]*"))
    figures = [name for name in files if name.endswith(".svg")]
    numbers = [name.replace(".svg", ".plot.json") for name in figures]
    assert sorted(re.findall(r'href="report/(.*?)"', page) + numbers) == files
    shown = {f"{name}.svg" for name in re.findall(r'<figure id="(.*?)"', page)}
    assert [name[-13:] for name in figures if name not in shown] == [*2 * ["unit-time.svg"], "panels.svg"]
    assert page.count("<table") == sum(name.endswith(".tex") for name in files)
    for name in ("curves-updates", "curves-examples", "curves-seconds", "intervals"):
        words = words_in(folder.file(f"100-{name}.svg"))
        assert set(OPTIMIZERS) <= {word.removesuffix(" (×)") for word in words}
    assert set(words_in(folder.file("100-batch.svg"))) & set(OPTIMIZERS) == {"ssd_adapt"}
    assert set(words_in(folder.file("100-tuning-rate.svg"))) & set(OPTIMIZERS) == set(OPTIMIZERS[3:])
    png = base64.b64decode(re.findall(r'base64,(.*?)"', folder.file("filters-1.svg").read_text())[0])
    assert png.startswith(b"\x89PNG") and png[-8:-4] == b"IEND"
    assert folder.build() == page


def test_top_words_are_each_unit_s_largest_weights(tmp_path):
    folder = Folder(tmp_path)
    weights = np.array([[1.0, 9, 0.01], [3, -8, 0], [2, 0, 0.02]])
    folder.add_model(folder.add("a", 0, -1), weights, "counts", vocabulary="xyz")
    folder.build()
    rows = [tuple(row.values()) for row in folder.table("words-1")]
    assert rows == [("1", "x z y"), ("0", "y z x"), ("2", "(unused)")]


def test_awkward_names_stay_plain_text(tmp_path):
    names = ['<script>alert("x")</script>', "=1+1", "a/../b", "50% & $x_1^2$ \\ {#}",
             "-é,'\"\n\x01" + "語" * 60]
    folder = crowded(tmp_path, names)
    for run in folder.summary["runs"]:
        run["labels"]["model"] += names[0] + names[2]
    folder.summary["name"] = names[0]
    assert "<script" not in folder.build()
    assert [row["Optimizer"] for row in folder.table("overview")] == [
        "'" + name.replace("\x01", r"\x01") if name[0] in "=-" else name for name in names]
    latex = folder.file("overview.tex").read_text()
    assert r"50\% \& \$x\_1\textasciicircum{}2\$ \textbackslash{} \{\#\}" in latex
    for file in (tmp_path / "report").glob("[!.]*"):
        assert re.fullmatch(r"[a-z0-9-]+\.(svg|csv|tex|plot\.json)", file.name)
        if file.suffix == ".svg":
            assert not list(ElementTree.parse(file).iter(SVG + "script"))
        elif file.suffix == ".csv":
            with open(file, newline="") as text:
                rows = list(csv.reader(text))
            assert len({len(row) for row in rows}) == 1
            assert not any(cell.startswith("=") for row in rows for cell in row)


@pytest.mark.parametrize("values", [[-5, -5], [0, 0], [-1e300, 1e300], [-1e-300, -2e-300], [-1e30, -100]])
def test_extreme_values_give_finite_figures(tmp_path, values):
    folder = Folder(tmp_path)
    for optimizer, value in zip("ab", values):
        for seed in (0, 1):
            folder.add_curve(folder.add(optimizer, seed, value), lambda update: "" if update == 4 else value)
    assert not re.search(r"(?<![a-z])(nan|inf)(?![a-z])", folder.build())


@pytest.mark.parametrize("runs", [[], [{"status": "pending", "path": None}], [{"status": "failed"}], [{}]])
def test_a_batch_without_results_still_has_a_report(tmp_path, runs):
    folder = Folder(tmp_path)
    for changes in runs:
        folder.add("a", 0, **changes)
    assert ("No run has a result" in folder.build()) == bool(runs)


@pytest.mark.parametrize("name, content, expected", [
    ("summary.json", '{"format": 2, "runs": []}', "newer Schatten"),
    ("summary.json", '{"format": 1, "runs": [{"id"', "summary.json is damaged"),
    ("summary.json", '{"format": 1, "problems": [], "runs": [{"id": 3}]}', "summary.json is damaged"),
])
def test_damaged_files_are_refused(tmp_path, name, content, expected):
    filled(tmp_path, {"a": [-1]}).write()
    (tmp_path / name).write_text(content)
    done = make_report(tmp_path)
    assert done.returncode == 2 and expected in done.stderr


def test_a_damaged_model_costs_only_its_picture(tmp_path):
    folder = Folder(tmp_path)
    run = folder.add("a", 0, -1)
    folder.add_model(run, np.ones((64, 2)))
    (tmp_path / run["path"] / "model.npz").write_bytes(b"PK")
    assert "cannot be shown" in folder.build()
