"""Each rule, and what the training loop adds to it, against NumPy over a dozen exact updates."""

import json
from functools import partial

import numpy as np
import pytest

import reference_training as reference
from reference_training import adam, linf, memoryless, row, spectral
from support.program import schatten

UPDATES = 13
ROWS = 30
DOUBLE, FLOAT = 1e-8, 2e-3
RATES = {"rate": 0.05, "bias_rate": 0.02}


def everywhere(rule, *arguments):
    return [rule(*arguments) for _ in range(3)]


def plain():
    return everywhere(memoryless, lambda g: g)


def with_adam(rule):
    return [adam(), rule, adam()]


@pytest.fixture
def check(tmp_path):
    def run(entry, rules, rates=(0.02, 0.05, 0.02), tolerance=DOUBLE, model="sbn", shape=(6, 4), **loop):
        """Returns the run's record. `loop` goes to the reference alone."""
        random = np.random.default_rng(3)
        data = random.integers(0, 4 if model == "rsbn" else 2, size=(ROWS, shape[0]))
        sizes = {"c": shape[0], "W1": shape, "b1": shape[1]}
        start = {name: random.normal(0, 0.7, size) for name, size in sizes.items()}
        np.save(tmp_path / "data.npy", data)
        np.savez(tmp_path / "start.npz", **start)
        (tmp_path / "manifest.json").write_text(json.dumps({
            "data": {"train": "data.npy"}, "optimizers": entry, "evaluators": [], "curves": False,
            "models": {"plugin": model, "hidden": shape[1], "sampler": "enumerate", "init": "start.npz"},
            "train": {"updates": UPDATES, "batch": ROWS}}))
        schatten("run", tmp_path / "manifest.json", "--out", tmp_path / "out", "--threads", 1)
        (summary,) = json.loads((tmp_path / "out" / "summary.json").read_text())["runs"]
        folder = tmp_path / "out" / summary["path"]

        gradient = reference.rbm if model == "rbm" else partial(reference.belief_net, counts=model == "rsbn")
        expected = reference.train(gradient, start, data.astype(float), UPDATES, rules, rates, **loop)
        found = np.load(folder / "model.npz")
        for name in start:
            moved = abs(expected[name] - start[name]).max()
            assert abs(found[name] - expected[name]).max() < tolerance * moved, name
        return json.loads((folder / "run.json").read_text())
    return run


def rules_in(record):
    return [record["rules"][block]["rule"] for block in ("c", "W1", "b1")]


def test_ssd_takes_its_norms_steps_and_schedule_from_the_model(check):
    record = check("ssd", everywhere(memoryless, spectral), (4, 8 / 4, 4), 1e-6, schedule="inverse_sqrt")
    assert rules_in(record) == ["l2", "spectral", "l2"]


def test_safe_steps_are_constant_and_allow_for_all_blocks_moving(check):
    check({"plugin": "ssd", "step_rule": "safe"}, everywhere(memoryless, spectral), (2, 2 / 4, 4))


def test_the_fast_sharp_follows_the_exact_one(check):
    check({"plugin": "ssd", "sharp": "fast", "schedule": "constant", **RATES},
          everywhere(memoryless, spectral), tolerance=FLOAT)


def test_l1r(check):
    record = check({"plugin": "l1r", "step_rule": "practical", "schedule": "constant", **RATES},
                   [memoryless(linf), memoryless(row), memoryless(spectral)], model="rsbn")
    assert rules_in(record) == ["linf", "row", "l2"]


@pytest.mark.parametrize("plugin, sharp", [("ssd", spectral), ("l1r", row)])
def test_steps_on_words_are_bounded_by_default(check, plugin, sharp):
    counts = np.random.default_rng(3).integers(0, 4, size=(ROWS, 6)).mean(0)
    rates = (1 / counts.sum(), 1 / 4 if plugin == "ssd" else 1 / counts.sum(), 4)
    rules = [reference.bounded(linf, rates[0], counts, ROWS),
             reference.bounded(sharp, rates[1], counts, ROWS),
             spectral]
    check({"plugin": plugin, "schedule": "constant"}, list(map(memoryless, rules)), rates, 1e-6, model="rsbn")


@pytest.mark.parametrize("model, shape", [("sbn", (6, 4)), ("sbn", (3, 5)), ("rbm", (6, 4))])
def test_ssd_white_at_its_defaults(check, model, shape):
    rules = [reference.normalised(ROWS), reference.whitened(ROWS), reference.normalised(ROWS)]
    record = check("ssd_white", rules, (0.2, 0.05, 0.2), 5 * FLOAT, model, shape, schedule="linear",
                   center=True, penalty=0, precision=1)
    assert rules_in(record) == ["normalised", "whitened", "normalised"]


@pytest.mark.parametrize("model", ["sbn", "rbm"])
def test_the_prior_s_term_passes_through_the_optimizer(check, model):
    loop = {"center": True, "momentum": 0.5}
    check({"plugin": "rmsprop", "prior": "learned", **RATES, **loop}, everywhere(reference.rmsprop),
          model=model, penalty=0, precision=1, **loop)


@pytest.mark.parametrize("center", [False, True])
def test_a_step_is_bounded_in_nats(check, center):
    loop = {"max_change": 0.02, "center": center, "penalty": 0}
    check({"plugin": "adam", **RATES, **loop}, everywhere(adam), tolerance=1e-5, model="rbm", **loop)


def test_a_lagged_soap_keeps_each_gradient_out_of_its_own_basis(check):
    check({"plugin": "soap", "lagged": True, "refresh": 4, **RATES}, with_adam(reference.lagged_soap(4)),
          tolerance=FLOAT, shape=(4, 4))


def test_ssd_adapt_at_the_full_batch_is_ssd_with_a_constant_step(check):
    check({"plugin": "ssd_adapt", "first_batch": ROWS, "momentum": 0.5, **RATES},
          everywhere(memoryless, spectral), momentum=0.5)


@pytest.mark.parametrize("name", ["adagrad", "rmsprop", "adam", "rms_spectral"])
def test_entrywise_rules(check, name):
    check({"plugin": name, **RATES}, everywhere(getattr(reference, name)))


def test_adam_keeps_its_own_momentum(check):
    check({"plugin": "adam", "momentum": 0.5, "decay": 0.8, **RATES}, everywhere(adam, 0.5, 0.8))


@pytest.mark.parametrize("name, shape, options", [
    ("muon", (6, 4), {}), ("muon", (3, 5), {}), ("muon", (6, 4), {"shape_factor": True}),
    ("shampoo", (6, 4), {}), ("shampoo", (6, 4), {"max_side": 4}), ("shampoo", (3, 5), {"max_side": 4}),
    # A rectangular gradient leaves part of the long side's first basis arbitrary, so soap gets none here.
    ("soap", (4, 4), {}), ("soap", (4, 4), {"refresh": 4, "decay": 0.3}),
    ("soap", (6, 4), {"max_side": 4}), ("soap", (3, 5), {"max_side": 4}),
])
def test_matrix_rules(check, name, shape, options):
    record = check({"plugin": name, **options, **RATES}, with_adam(getattr(reference, name)(**options)),
                   tolerance=FLOAT, shape=shape)
    assert rules_in(record) == ["adam", name, "adam"]


def test_a_matrix_with_two_long_sides_is_recorded_as_getting_adam(check):
    assert rules_in(check({"plugin": "shampoo", "max_side": 2, **RATES}, everywhere(adam))) == ["adam"] * 3


@pytest.mark.parametrize("loop", [
    {}, {"penalty": 0.5}, {"momentum": 0.7}, {"average": 0.8}, {"center": True},
    *({"schedule": name, "penalty": 0.5} for name in reference.SCHEDULES)], ids=str)
def test_what_the_loop_adds(check, loop):
    check({"plugin": "sgd", **RATES, **loop}, plain(), **loop)


def test_all_of_it_together_on_both_sides_of_an_rbm(check):
    loop = {"penalty": 0.5, "momentum": 0.7, "average": 0.8, "center": True, "schedule": "linear"}
    check({"plugin": "rmsprop", **RATES, **loop}, everywhere(reference.rmsprop), model="rbm", **loop)
