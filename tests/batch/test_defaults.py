"""What a manifest gets where it says nothing: the learned prior, the bound, balancing and the budget."""

import json
import re

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from support.experiments import SHARES, clusters, noisy_patterns


@pytest.fixture
def plain(experiment):
    return experiment.change(optimizers=None, train=None, data={"train": "train.npy", "test": "test.npy"})


def save(experiment, rows, held_out):
    np.save(experiment.folder / "train.npy", rows[held_out:])
    np.save(experiment.folder / "test.npy", rows[:held_out])


def values(experiment):
    return [run["results"][0]["value"] for run in experiment.runs()]


def shares_of(model, centres):
    """By importance sampling from independent units around each centre, fitted to the model's own chains."""
    c, w, b = model["c"], model["W1"], model["b1"]
    random, log_masses = np.random.default_rng(0), []
    for centre in centres:
        v = np.tile(centre, (500, 1))
        for _ in range(10):
            means = expit(c + (random.random((len(v), len(b))) < expit(b + v @ w)) @ w.T)
            v = random.random(v.shape) < means
        q = means.mean(0).clip(0.01, 0.99)
        v = random.random((20000, len(q))) < q
        log_f = v @ c + np.logaddexp(0, b + v @ w).sum(1)
        log_masses.append(logsumexp(log_f - np.log(np.where(v, q, 1 - q)).sum(1)))
    return np.exp(log_masses - logsumexp(log_masses))


@pytest.mark.parametrize("hidden", [12, 100])
def test_an_rbm_learns_the_shares_of_its_clusters(plain, hidden):
    centres, rows = clusters(2000)
    save(plain, rows, 1)
    plain.change(models={"plugin": "rbm", "hidden": hidden}, evaluators=[], seeds=[1, 2]).run()
    for run in plain.runs():
        assert shares_of(plain.model(run), centres) == pytest.approx(SHARES, abs=0.05)


def kinds_of_clusters():
    centres, rows = clusters(1500, 40)
    noise = np.random.default_rng(2).normal(0, 0.3, rows.shape)
    return {"binary": rows, "categorical": rows[:, ::2] + 2 * rows[:, 1::2], "real": rows + noise}


@pytest.mark.parametrize("units, model, hidden", [
    ("binary", "rbm", 10), ("categorical", "rbm", 10), ("real", "rbm", 10), ("binary", "dbm", [8, 3]),
    ("real", "dbm", [8, 3]), ("binary", "dbn", [8, 4])], ids=str)
def test_balancing_mends_shares_that_are_wrong(plain, units, model, hidden):
    """A shift of the hidden biases spoils the clusters' shares, and their shapes, which stay spoilt."""
    save(plain, kinds_of_clusters()[units], 300)
    entry = {"plugin": model, "hidden": hidden}
    plain.manifest["data"]["units"] = units
    plain.change(models=entry, train={"updates": 1000}).run()
    trained, = values(plain)
    arrays, losses = plain.model(plain.runs()[0]), []
    # In one of the two directions it may happen to leave the shares nearly right.
    for shift in (3, -3):
        np.savez(plain.folder / "spoilt.npz",
                 **{**arrays, "b1": arrays["b1"] + shift * (-1) ** np.arange(len(arrays["b1"]))})
        plain.change(models={**entry, "init": "spoilt.npz"}, optimizers={"plugin": "sgd", "rate_scale": 0},
                     train={"updates": 1, "balance": {"each": [False, True]}}).run()
        before, after = values(plain)
        losses.append([trained - before, trained - after])
        if model == "rbm":  # The estimate needs the posterior, which only there is exact.
            gain = plain.record(plain.runs()[1])["balancing"]["gain"]
            assert gain == pytest.approx(after - before, rel=0.35, abs=0.2)
    spoilt, mended = np.mean(losses, axis=0)
    assert spoilt > 0.5 and mended < spoilt / 2


@pytest.mark.parametrize("model", ["rbm", "sbn"])
def test_the_prior_keeps_a_wide_model_from_learning_noise(plain, model):
    save(plain, np.random.default_rng(0).random((350, 60)) < 0.3, 200)
    plain.change(models={"plugin": model, "hidden": 14}, train={"keep": "last"},
                 optimizers=["ssd_white", {"plugin": "ssd_white", "prior": "none", "label": "none"}]).run()
    learned, none = plain.runs()
    baseline = learned["results"][0]["baseline"]
    assert values(plain)[0] > baseline - 0.6 and values(plain)[1] < baseline - 2
    warning, = none["results"][0]["warnings"]
    assert "so it overfits" in warning and '"prior": "learned"' in warning


def test_the_prior_learns_the_scale_of_the_weights(plain):
    deviations = []
    for scale in (0.4, 2):
        plain.change(data={"synthetic": {"plugin": "sbn", "hidden": 6, "weight_scale": scale}, "rows": 5000,
                           "columns": 40}, models={"plugin": "sbn", "hidden": 6}, evaluators=[]).run()
        lines = (plain.out / plain.runs()[0]["path"] / "metrics.jsonl").read_text().splitlines()
        deviations.append(json.loads(lines[-1])["logged"]["prior.W1_deviation"] / scale)
    assert deviations == pytest.approx([0.85, 0.85], abs=0.25)


def test_steps_shrink_before_the_chains_freeze(plain):
    """One-hot columns as bits: the likelihood asks for ever larger weights, under which no chain can move."""
    random = np.random.default_rng(0)
    codes = (random.integers(3, size=(6000, 1)) + (random.random((6000, 12)) < 0.3)) % 3
    save(plain, np.eye(3, dtype=np.uint8)[codes].reshape(6000, -1), 600)
    plain.change(models={"plugin": "rbm", "hidden": 60, "sampler": "pcd"}, seeds=[1, 2], curves=False,
                 train={"updates": 20000, "keep": "last"}, evaluators={"plugin": "ais", "steps": 1000},
                 optimizers={"plugin": "ssd_white", "rate_scale": 2, "max_change": {"each": [1e6, "none"]}})
    plain.run()
    bounded, unbounded = np.reshape(values(plain), (2, 2))
    assert bounded.mean() > unbounded.mean() + 1


@pytest.mark.parametrize("model, optimizer, train, shown", [
    ("rbm", "ssd_white", {}, " adaptive_pcd +1000 updates +learned prior, max_change 3, balance +exact"),
    ("sbn", "ssd_white", {}, " learned prior +exact"),
    ("rs_rbm", "ssd_white", {}, "adaptive_pcd +1000 updates +learned prior, max_change 1.5 +exact"),
    ("rbm", {"plugin": "ssd_white", "penalty": 0.1}, {}, " penalty 0.1, max_change 3, balance +exact"),
    ("rbm", "adam", {"balance": False}, " penalty 0.0001 +exact"),
    ("rbm", {"plugin": "adam", "prior": "learned", "max_change": 2}, {}, "prior, max_change 2, balance"),
    ({"plugin": "rbm", "sampler": "pcd"}, "ssd_white", {}, " learned prior, max_change 3 +exact"),
    ({"plugin": "rbm", "sampler": "pcd"}, "ssd_white", {"balance": True}, "max_change 3, balance"),
    ({"plugin": "rbm", "sampler": "gibbs"}, "ssd_white", {}, "max_change 3, balance")], ids=str)
def test_check_shows_what_is_in_force(plain, model, optimizer, train, shown):
    np.save(plain.folder / "train.npy", noisy_patterns(100, 1))
    entry = {"hidden": 4, **(model if isinstance(model, dict) else {"plugin": model})}
    assert re.search(shown, plain.change(models=entry, optimizers=optimizer, train=train).check())


@pytest.mark.parametrize("optimizer", ["ssd", "ssd_adapt", "rms_spectral"])
def test_a_sharp_refuses_the_prior(plain, optimizer):
    message = plain.change(optimizers={"plugin": optimizer, "prior": "learned"}).refusal()
    assert "learned prior" in message and '"penalty"' in message


def test_the_budget_follows_the_rows_their_weights_and_the_width(plain):
    def updates(rows, hidden, weights=None):
        np.save(plain.folder / "train.npy", noisy_patterns(rows, 1))
        np.save(plain.folder / "weights.npy", np.resize(weights or [1], rows))
        plain.manifest["data"] = {"train": "train.npy", "weights": "weights.npy"}
        plain.change(models={"plugin": "rbm", "hidden": hidden}, evaluators=[], train={"updates": "auto"})
        return int(re.search(r"(\d+) updates", plain.check())[1])

    assert [updates(1000, 100), updates(16000, 100), updates(1000, 1600)] == [3000, 6000, 6000]
    assert updates(10, 2) == 1000
    assert updates(1000, 100, [1, 31]) == 6000
    assert updates(1000, 100, [1e-3]) == updates(1000, 100, [500]) == 3000


def test_a_warning_tells_failure_from_overfitting_and_advises_only_what_is_off(plain):
    reckless = {"plugin": "adam", "rate": 30}
    plain.change(train={"updates": 50, "keep": "last"},
                 optimizers=[reckless, {**reckless, "max_change": 1e6, "label": "bounded"}]).run()
    unbounded, bounded = (" ".join(run["results"][0]["warnings"]) for run in plain.runs())
    assert "training failed" in unbounded and "overfits" not in unbounded and "max_change" in unbounded
    assert "training failed" in bounded and "max_change" not in bounded
    assert "sampler" not in bounded + unbounded and "scouts" not in bounded + unbounded
    assert "fewer hidden units" in unbounded
    plain.change(models="potts", optimizers=reckless).run()
    warnings = " ".join(plain.runs()[0]["results"][0]["warnings"])
    assert "fewer weights" in warnings and "hidden" not in warnings


def test_the_report_flags_unequal_help(plain):
    plain.change(train={"updates": 20}, optimizers=["ssd_white", "adam"]).run()
    page = (plain.out / "report.html").read_text()
    assert "only ssd_white got the learned prior" in page and "only adam got penalty 0.0001" in page
    same = {"prior": "learned", "max_change": "auto", "center": True, "schedule": "linear"}
    plain.change(optimizers=["ssd_white", {"plugin": "adam", **same}]).run()
    assert "unequal help" not in (plain.out / "report.html").read_text()
    plain.manifest["data"]["validation"] = 0.2
    plain.change(optimizers=["ssd_white", {"plugin": "adam", **same, "max_change": {"tune": [20, "none"]}}])
    plain.run()
    assert "unequal help" not in (plain.out / "report.html").read_text()
