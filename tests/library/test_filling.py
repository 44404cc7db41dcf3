"""fill, against conditional means written in NumPy."""

import numpy as np
import pytest
from support.kinds import CASES, Reference, case_name, clusters
from support.program import refusal, schatten

EVERY_CASE = pytest.mark.parametrize("case", CASES["cases"], ids=case_name)


def fill(reference, rows, *flags):
    out = reference.folder / "filled.npy"
    done = schatten("fill", reference.file, "--data", reference.save(rows), "--out", out, *reference.flags,
                    *flags)
    return np.load(out), done.stderr


@EVERY_CASE
@pytest.mark.parametrize("idle_units", [0, 10])
def test_means(case, idle_units, tmp_path):
    """Hidden units without weights change nothing, but are too many to list."""
    reference = Reference(case, tmp_path)
    wider = {"W1": np.pad(reference.x["W1"], ((0, 0), (0, idle_units))),
             "b1": np.pad(reference.x["b1"], (0, idle_units))}
    np.savez(reference.file, **{**reference.x, **wider})
    filled, said = fill(reference, reference.data, "--sweeps", 40000)
    assert "exact" in said or idle_units > 0
    for row, found in zip(reference.data, filled):
        holes, expected = np.isnan(row), reference.expected(row)
        assert np.array_equal(found[~holes], row[~holes])
        if case["units"] == "categorical":
            assert (expected[holes, found[holes].astype(int)] > expected[holes].max(1) - 0.03).all()
        else:
            assert found[holes] == pytest.approx(expected[holes], abs=1e-5 if "exact" in said else 0.12)


@EVERY_CASE
def test_draws_of_listed_columns(case, tmp_path):
    reference = Reference(case, tmp_path)
    row = reference.data[0]
    draws, _ = fill(reference, [row], "--columns", "1-2,-1", "--draws", 4000)
    holes = np.isin(np.arange(7), [1, 2, 6])
    assert draws.shape == (4000, 7) and (draws[:, ~holes] == row[~holes]).all()
    values = np.eye(4)[draws.astype(int)] if case["units"] == "categorical" else draws
    expected = reference.expected(np.where(holes, np.nan, row))
    assert (abs(values.mean(0) - expected)[holes] < 5 * values.std(0)[holes] / np.sqrt(4000) + 0.002).all()


def test_means_whose_only_error_is_noise_reach_the_aim(tmp_path):
    """Without weights a cell's mean is its column's, and two rounds of chains leave an error of 0.04."""
    rows = np.random.default_rng(0).normal(5, 1, (400, 4))
    np.save(tmp_path / "rows.npy", rows)
    np.save(tmp_path / "other.npy", rows[:10] + 0.1)
    schatten("fit", "rows.npy", "--model", "rbm", "--hidden", 30, "--out", "m.npz", "--test", "other.npy",
             "--set", "data.standardize=false", "--set", "train.updates=0", "--set", "model.init_scale=0",
             cwd=tmp_path)
    schatten("fill", "m.npz", "--data", "rows.npy", "--columns", 0, "--out", "means.npy", cwd=tmp_path)
    errors = np.load(tmp_path / "means.npy")[:, 0] - rows[:, 0].mean()
    assert abs(errors.mean()) < 0.01 and errors.std() < 0.037


def test_a_label_is_classified_in_the_files_own_words(experiment):
    words = np.array(["no", "yes", "maybe", "not, ever"])
    for split, rows in (("train", 400), ("test", 100)):
        lines = [",".join(f'"{word}"' for word in words[row])
                 for row in clusters("categorical", rows, rows).astype(int)]
        (experiment.folder / f"{split}.csv").write_text("\n".join(["party,b,c,d,e,f", *lines]) + "\n")
    experiment.change(data={"train": "train.csv", "units": "categorical"}, optimizers=None,
                      train={"updates": 300}).run()
    model = experiment.out / experiment.runs()[0]["path"] / "model.npz"
    given = (experiment.folder / "test.csv").read_text().splitlines()
    filled = schatten("fill", model, "--data", experiment.folder / "test.csv", "--columns",
                      "party").stdout.splitlines()
    assert filled[0] == given[0] and len(filled) == len(given)
    assert np.mean([a.split(",")[0] == b.split(",")[0].strip('"') for a, b in zip(filled, given)]) > 0.8
    assert any('"not, ever"' in line for line in filled)
    for columns in ("parti", "6", "3-1"):
        assert "--columns" in refusal("fill", model, "--data", experiment.folder / "test.csv", "--columns",
                                      columns)


def test_a_filled_category_has_its_probabilities(tmp_path):
    random = np.random.default_rng(0)
    arrays = {"c": random.normal(size=6), "W1": random.normal(size=(6, 3)), "b1": random.normal(size=3)}
    np.savez(tmp_path / "m.npz", **arrays)
    (tmp_path / "rows.csv").write_text("0,0\n2,1\n")
    words = ["fill", "m.npz", "--model", "rbm", "--data", "rows.csv", "--probabilities", "--columns", 1]
    header, *lines = schatten(*words, "--set", "data.units=categorical", "--set", "data.categories=3",
                              cwd=tmp_path).stdout.splitlines()
    assert header == "1=0,1=1,1=2"
    for line, first in zip(lines, (0, 2), strict=True):
        rows = np.hstack([np.tile(np.eye(3)[first], (3, 1)), np.eye(3)])
        weights = np.exp(rows @ arrays["c"]) * (1 + np.exp(rows @ arrays["W1"] + arrays["b1"])).prod(axis=1)
        assert np.array(line.split(","), float) == pytest.approx(weights / weights.sum(), abs=1e-6)
    np.save(tmp_path / "bits.npy", np.eye(6, dtype=np.uint8))
    assert "for categories" in refusal(*words[:5], "bits.npy", *words[6:], cwd=tmp_path)
