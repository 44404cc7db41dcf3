"""Keeping the best model, stopping early, and going on from another run."""

import json
import shutil

import numpy as np
import pytest
from support.experiments import clusters, noisy_patterns, rbm_log_likelihoods

RBM = {"plugin": "rbm", "hidden": 8}


@pytest.fixture
def overfitting(experiment):
    np.save(experiment.folder / "train.npy", noisy_patterns(12, 1))
    return experiment.change(models=RBM, train={"updates": 600, "keep": "last", "balance": False},
                             optimizers={"plugin": "ssd_white", "penalty": 0.1},
                             curves={"evaluator": {"plugin": "exact", "examples": 50}, "points": 20})


def validation_curve(experiment):
    return {int(row["update"]): float(row["value"])
            for row in experiment.table("curves.csv") if row["split"] == "validation"}


def test_a_curve_that_has_fallen_warns(overfitting):
    done = overfitting.run()
    curve = validation_curve(overfitting)
    peak = max(curve, key=curve.get)
    assert curve[600] < curve[peak] - 0.5
    run, = overfitting.runs()
    warning, = run["training_warnings"]
    assert run["optimizer"] == "ssd_white" and run["best_update"] is None
    assert f"at update {peak} " in warning and "train.keep" in warning and warning in done.stderr
    assert "train.keep" in (overfitting.out / "report.html").read_text()


def test_a_curve_that_rises_does_not(experiment):
    assert "train.keep" not in experiment.change(curves={"evaluator": "exact"}).run().stderr


@pytest.mark.parametrize("curves", [False, {"splits": ["train"]}, {"splits": ["test", "validation"]}],
                         ids=str)
def test_the_best_model_is_the_one_stored_and_scored(overfitting, curves):
    done = overfitting.change(train={"updates": 600, "keep": "best", "balance": False}, curves=curves).run()
    run, = overfitting.runs()
    curve = validation_curve(overfitting)
    assert run["best_update"] == overfitting.record(run)["best_update"] == max(curve, key=curve.get) < 600
    scores = [rbm_log_likelihoods(overfitting.model(run), np.load(overfitting.folder / f"{split}.npy")).mean()
              for split in ("validation", "test")]
    assert scores == pytest.approx([max(curve.values()), run["results"][0]["value"]])
    assert run["updates"] == 600 and "fell" not in done.stderr


@pytest.mark.parametrize("keys, keep", [
    ({}, "best"), ({"curves": False}, "last"), ({"curves": {"splits": ["train"]}}, "last"),
    ({"data": {"train": "train.npy", "validation": "validation.npy"}}, "last"),
    ({"data": {"train": "train.npy", "test": "test.npy"}}, "last")], ids=str)
def test_the_best_is_kept_where_a_validation_curve_is_drawn_and_a_test_split_scored(experiment, keys, keep):
    experiment.change(curves=None).change(**keys).run()
    assert experiment.record(experiment.runs()[0])["train"]["keep"] == keep
    assert ("keep best" in experiment.check()) == (keep == "best")


@pytest.mark.parametrize("curves, split", [
    ({"evaluator": "exact"}, "validation"), (False, "validation"), ({"evaluator": "exact"}, "test")], ids=str)
def test_a_run_that_ends_below_its_baseline_falls_back_on_an_earlier_model(experiment, curves, split):
    """One sweep from the data never sees the clusters' shares, so they drift ever further."""
    rows = clusters(1000, 200)[1]
    np.save(experiment.folder / "train.npy", rows[200:])
    np.save(experiment.folder / "test.npy", rows[:200])
    experiment.change(data={"train": "train.npy", split: "test.npy"}, curves=curves, seeds=[1, 2, 3, 4, 5, 6],
                      models={**RBM, "sampler": {"plugin": "cd", "sweeps": 1}},
                      optimizers={"plugin": "adam", "rate": 0.05, "penalty": 0})
    experiment.change(train={"updates": 3000, "batch": 10, "keep": "last"}).run()
    judge, judged = ("training", rows[200:]) if split == "test" else ("validation", rows[:200])
    means = rows[200:].mean(0)
    baseline = np.log(np.where(judged, means, 1 - means)).sum(1).mean()
    failed = [run["seed"] for run in experiment.runs()
              if rbm_log_likelihoods(experiment.model(run), judged).mean() < baseline - 2]
    assert failed
    done = experiment.change(train={"updates": 3000, "batch": 10}, seeds=failed).run()
    for run in experiment.runs():
        model = experiment.model(run)
        assert rbm_log_likelihoods(model, judged).mean() > baseline
        assert run["results"][0]["value"] == pytest.approx(rbm_log_likelihoods(model, rows[:200]).mean())
        assert run["best_update"] < run["updates"] == 3000
        assert f"on the {judge} data, so it keeps that of update {run['best_update']}" in done.stderr


def test_patience_counts_points_without_a_new_best(overfitting):
    overfitting.change(train={"updates": 600, "patience": 3, "keep": "last", "balance": False}).run()
    run, = overfitting.runs()
    curve = validation_curve(overfitting)
    assert list(curve)[-4] == run["best_update"] == max(curve, key=curve.get)
    assert run["updates"] == list(curve)[-1] < 600
    validation = np.load(overfitting.folder / "validation.npy")
    last = rbm_log_likelihoods(overfitting.model(run), validation).mean()
    assert last == pytest.approx(curve[run["updates"]])


@pytest.mark.parametrize("key, value", [("keep", "best"), ("patience", 2)])
def test_stopping_needs_validation_data(experiment, key, value):
    experiment.change(train={"updates": 5, key: value}, data={"train": "train.npy", "test": "test.npy"})
    assert f"train.{key} judges by validation data" in experiment.refusal()


def set_aside(experiment, name="first"):
    """Runs it, and moves the run's folder beside the manifest."""
    experiment.run()
    shutil.move(experiment.out / experiment.runs()[0]["path"], experiment.folder / name)
    shutil.rmtree(experiment.out)
    return experiment.folder / name


@pytest.mark.parametrize("model, optimizer", [
    (RBM, {"plugin": "ssd_white", "schedule": "constant", "penalty": 0.01, "max_change": 0.1}),
    ({"plugin": "sbn", "hidden": 4}, {"plugin": "ssd", "momentum": 0.5, "average": 0.9}),
], ids=["rbm", "sbn"])
def test_two_parts_give_the_bits_of_the_whole(experiment, model, optimizer):
    train = {"batch": 10, "balance": False, "keep": "last"}
    experiment.change(models=model, optimizers=optimizer, train={"updates": 70, **train})
    whole = set_aside(experiment, "whole")
    set_aside(experiment.change(train={"updates": 30, **train}))
    done = experiment.change(models={**model, "continue": "first"}, train={"epochs": 2, **train}).run()
    run, = experiment.runs()
    assert (run["updates"], experiment.record(run)["earlier_updates"]) == (40, 30)
    assert "afresh" not in done.stderr
    for name in ("model.npz", "state.npz"):
        assert (experiment.out / run["path"] / name).read_bytes() == (whole / name).read_bytes()


def test_the_schedule_spans_the_new_budget(experiment):
    first = set_aside(experiment.change(models=RBM))
    moves = []
    for schedule in ("constant", "linear"):
        experiment.change(models={**RBM, "continue": "first"}, train={"updates": 1},
                          optimizers={"plugin": "sgd", "schedule": schedule}).run()
        moves.append(experiment.model(experiment.runs()[0])["W1"] - np.load(first / "model.npz")["W1"])
    assert moves[0].any() and np.array_equal(*moves)


def test_state_that_does_not_suit_starts_afresh_and_says_so(experiment):
    # Their saved arrays have the same names and shapes.
    set_aside(experiment.change(models=RBM, optimizers="adagrad"))
    done = experiment.change(models={**RBM, "continue": "first", "sampler": "cd"}, optimizers="rmsprop").run()
    assert "another optimizer" in done.stderr and "other samplers" in done.stderr
    np.save(experiment.folder / "train.npy", noisy_patterns(200, 9))
    assert "other training data" in experiment.run().stderr


def test_a_folder_with_only_weights_starts_from_them(experiment):
    first = set_aside(experiment.change(models=RBM))
    (first / "state.npz").unlink()
    done = experiment.change(models={**RBM, "continue": "first"}, train={"updates": 0}).run()
    assert "holds only weights" in done.stderr
    assert np.array_equal(experiment.model(experiment.runs()[0])["W1"], np.load(first / "model.npz")["W1"])


def test_what_cannot_be_continued_is_refused(experiment):
    first = set_aside(experiment.change(models=RBM))
    for model, cause in [({"continue": "nowhere"}, "there is no folder"),
                         ({"continue": "."}, "the folder of one run"),
                         ({"continue": "first/model.npz"}, '"init"'),
                         ({"init": "first/model.npz"}, "keep one"),
                         ({"hidden": 5}, "does not fit"),
                         ({"plugin": "sbn"}, 'a run of "rbm"')]:
        assert cause in experiment.change(models={**RBM, "continue": "first", **model}).refusal()
    arrays = dict(np.load(first / "state.npz"))
    metadata = {**json.loads(arrays["metadata"].item()), "format": 99}
    np.savez(first / "state.npz", **{**arrays, "metadata": json.dumps(metadata)})
    assert "99" in experiment.change(models={**RBM, "continue": "first"}).refusal()
    (first / "state.npz").write_bytes(b"PK")
    assert "state.npz" in experiment.refusal()


def test_the_check_against_the_baseline_finds_the_few_rows_that_have_any_weight(experiment):
    np.save(experiment.folder / "train.npy", noisy_patterns(20000, 1))
    np.save(experiment.folder / "weights.npy", np.arange(20000) < 5)
    experiment.change(data={"train": {"file": "train.npy", "weights": "weights.npy"}, "test": "test.npy"},
                      train={"updates": 20}).run()
    assert experiment.statuses() == ["done"]
