"""One-layer models over binary, categorical and real cells, written again in NumPy. NaN is unobserved."""

import itertools
import json

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax

from support.program import SOURCE, schatten_json

CASES = json.loads((SOURCE / "tests" / "cases" / "kinds.json").read_text())


class Reference:
    """A case of kinds.json, as a mixture over every hidden state."""

    def __init__(self, case, folder):
        self.model, self.units = case["model"], case["units"]
        self.data = np.array(case["data"], dtype=float)
        self.file = folder / "weights.npz"
        self.folder = folder
        self.flags = ["--model", self.model, "--set", f"data.units={self.units}"]
        if self.units == "categorical":
            self.flags += ["--set", f"data.categories={CASES['categories']}"]
        self.set({name: np.array(values) for name, values in case["params"].items()})
        np.savez(self.file, **self.x)

    def set(self, x):
        self.x = x
        h = self.hidden = np.array(list(itertools.product([0.0, 1.0], repeat=len(x["b1"]))))
        self.input = x["c"] + h @ x["W1"].T
        if self.units == "categorical":
            self.input = self.input.reshape(len(h), -1, CASES["categories"])
            mass = logsumexp(self.input, 2)
        elif self.units == "binary":
            mass = np.logaddexp(0, self.input)
        else:
            mass = (self.input**2 - x["c"] ** 2) / 2 * np.exp(-2 * x["log_sigma"])
            mass += x["log_sigma"] + np.log(2 * np.pi) / 2
        heights = h @ x["b1"] + (mass.sum(1) if self.model == "rbm" else 0)
        self.log_z = logsumexp(heights) if self.model == "rbm" else 0
        self.log_prior = log_softmax(heights)

    def log_joints(self, row):
        seen = np.flatnonzero(~np.isnan(row))
        if self.units == "categorical":
            terms = log_softmax(self.input, 2)[:, seen, row[seen].astype(int)]
        elif self.units == "binary":
            terms = (row * self.input - np.logaddexp(0, self.input))[:, seen]
        else:
            scaled = (row - self.input) * np.exp(-self.x["log_sigma"])
            terms = -(scaled**2 / 2 + self.x["log_sigma"] + np.log(2 * np.pi) / 2)[:, seen]
        return self.log_prior + terms.sum(1)

    def log_p(self, rows):
        return np.array([logsumexp(self.log_joints(row)) for row in rows])

    def expected(self, row):
        """Each cell's mean given the observed ones, or its categories' probabilities."""
        given = {"categorical": lambda a: softmax(a, 2), "binary": expit, "real": lambda a: a}[self.units]
        return np.tensordot(softmax(self.log_joints(row)), given(self.input), 1)

    def save(self, rows):
        np.save(self.folder / "rows.npy", rows)
        return self.folder / "rows.npy"

    def evaluate(self, rows, evaluator, *settings):
        flags = [word for setting in ("data.missing=unobserved", *settings) for word in ("--set", setting)]
        return schatten_json("evaluate", self.file, "--data", self.save(rows), "--with", evaluator,
                             "--per-example", *self.flags, *flags)["results"][0]


def case_name(case):
    return f"{case['model']}-{case['units']}"


def clusters(units, rows, seed, missing=0.0, columns=6):
    """Two noisy patterns. Categorical columns have 2 to 4 categories."""
    random = np.random.default_rng(seed)
    side = random.integers(2, size=(rows, 1))
    if units == "real":
        data = 10 + np.arange(1, columns + 1) * (2 * side + 0.5 * random.normal(size=(rows, columns)))
    else:
        sizes = 2 + (np.arange(columns) % 3 if units == "categorical" else np.zeros(columns, int))
        noise = random.integers(sizes, size=(rows, columns))
        data = np.where(random.random((rows, columns)) < 0.2, noise, (side + np.arange(columns)) % sizes)
    return np.where((random.random((rows, columns)) < missing) & (np.arange(columns) > 0), np.nan, data)
