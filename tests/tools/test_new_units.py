"""A kind of unit from outside, and models that give their conditionals, against sums in NumPy."""

import itertools
import json

import numpy as np
import pytest
from scipy.special import logsumexp
from support.building import finished_runs, scores
from support.program import BUILD, refusal, schatten, schatten_json

FOLDER = BUILD / "tests" / "new_units"
PATH = ["--plugin-path", FOLDER]
ROWS = np.random.default_rng(0).choice([-1, 0, 1], size=(200, 1), p=[0.5, 0.2, 0.3]) * [1, 1, -1, 0, 1]


def log_likelihoods(arrays, crowding=0):
    def log_f(v):
        h = np.array(list(itertools.product([0, 1], repeat=3)))
        hidden = (v @ arrays["W1"] + arrays["b1"]) @ h.T - crowding * h.sum(1) ** 2
        return logsumexp(hidden, axis=1) + v @ arrays["c"] + np.log(3) * (v == 0).sum(1)
    return log_f(ROWS) - logsumexp(log_f(np.array(list(itertools.product([-1, 0, 1], repeat=5)))))


def manifest_for(folder, model, **changes):
    np.savetxt(folder / "rows.csv", ROWS, fmt="%d", delimiter=",")
    (folder / "m.json").write_text(json.dumps({
        "data": {"train": "rows.csv"}, "models": model,
        "evaluators": ["exact", {"plugin": "ais", "steps": 300}, {"plugin": "raise", "steps": 300}],
        "train": {"updates": 150, "batch": 20}, **changes}))
    return folder / "m.json"


@pytest.mark.parametrize("model, crowding", [({"plugin": "trinomial_stack", "hidden": 3}, 0),
                                             ({"plugin": "crowded"}, 0.3)])
def test_it_trains_and_is_scored_rightly(tmp_path, model, crowding):
    optimizer = {"plugin": "adam", "rate": 0.05, "schedule": "linear", "momentum": 0.5,
                 "center": not crowding}
    samplers = {"each": ["pcd", "cd", "parallel_tempering", "enumerate"]}
    env = {"CONDITIONAL_UNITS": "trinomial"}
    schatten("run", manifest_for(tmp_path, {**model, "sampler": samplers}, optimizers=optimizer), "--out",
             tmp_path / "out", *PATH,
             env=env)
    for run in finished_runs(tmp_path / "out"):
        file = tmp_path / "out" / run["path"] / "model.npz"
        truth = log_likelihoods(np.load(file), crowding).mean()
        assert scores(run) == pytest.approx({"exact": truth, "ais": truth, "raise": truth}, abs=0.08)
        assert scores(run)["exact"] == pytest.approx(truth, abs=1e-9)
        assert truth > run["results"][0]["baseline"] + 1
    result, = schatten_json("evaluate", file, "--data", tmp_path / "rows.csv", "--with", "exact", *PATH,
                            env=env)["results"]
    assert result["value"] == pytest.approx(truth, abs=1e-9)
    schatten("sample", file, "--count", 500, "--out", tmp_path / "drawn.npy", *PATH, env=env)
    assert set(np.load(tmp_path / "drawn.npy").flat) == {-1, 0, 1}
    schatten("report", tmp_path / "out")


def test_a_value_outside_the_kind_is_named(tmp_path):
    manifest = manifest_for(tmp_path, "trinomial_stack")
    (tmp_path / "rows.csv").write_text("0,1,-1\n1,0,0\n0,2,1\n")
    assert "rows.csv: line 3, column 2: the value 2 is not one of -1, 0, 1" in refusal("check", manifest,
                                                                                       *PATH)


@pytest.mark.parametrize("kind, key",
                         [("sampler", "models.trinomial_stack.sampler"), ("evaluator", "evaluators")])
def test_a_plugin_that_does_not_know_the_kind_is_refused(tmp_path, kind, key):
    message = refusal("check", manifest_for(tmp_path, "trinomial_stack"), *PATH, "--plugin-path",
                      BUILD / "tests" / "broken", "--set", f"{key}=broken", env={"BROKEN_KIND": kind})
    assert "trinomial units" in message and "These can" in message


def test_every_shape_of_stack_passes():
    output = schatten("test-plugin", FOLDER / "trinomial_stack.so").stdout
    assert output.count('"trinomial" agree') == 5 and " 0 failed" in output


@pytest.mark.parametrize("units", ["binary", "trinomial"])
@pytest.mark.parametrize("crowding", [0, 0.3])
def test_chains_and_sums_from_conditionals_pass(units, crowding):
    output = schatten("test-plugin", FOLDER / "crowded.so", "--set", f"crowded.crowding={crowding}",
                      env={"CONDITIONAL_UNITS": units}).stdout
    assert "conditionals, enumeration, gibbs_chains, annealing agree" in output


@pytest.mark.parametrize("fault, expected", [("crowding ignored", "say so with factorizes()"),
                                             ("path refers to its capability", "once that capability is")])
def test_their_mistakes_are_caught(fault, expected):
    assert expected in schatten("test-plugin", FOLDER / "crowded.so", "--set", f"crowded.fault={fault}",
                                "--threads", 1, status=2).stdout
