"""Small experiments for the tests of manifests and batches."""

import contextlib
import csv
import itertools
import json
import subprocess
import time

import numpy as np
from scipy.special import logsumexp

from support.program import BUILD, PROGRAM, environment, refusal, schatten

FAULTY_PLUGINS = BUILD / "tests" / "faulty"
COLUMNS = 12
SHARES = np.array([0.55, 0.25, 0.15, 0.05])


def noisy_patterns(rows, seed):
    """Three fixed binary patterns, with a tenth of the bits flipped."""
    patterns = np.random.default_rng(0).random((3, COLUMNS)) < 0.5
    random = np.random.default_rng(seed)
    return (patterns[random.integers(3, size=rows)] ^ (random.random((rows, COLUMNS)) < 0.1)).astype(np.uint8)


def clusters(count, columns=60):
    """The centres of four clusters of these shares, and rows with a twentieth of their bits flipped."""
    random = np.random.default_rng(1)
    centres = random.random((len(SHARES), columns)) < 0.5
    labels = random.permutation(np.repeat(np.arange(len(SHARES)), np.round(SHARES * count).astype(int)))
    return centres, (centres[labels] ^ (random.random((count, columns)) < 0.05)).astype(np.uint8)


def rbm_log_likelihoods(model, visible):
    c, w, b = model["c"], model["W1"], model["b1"]
    hidden = np.array(list(itertools.product([0, 1], repeat=len(b))))
    log_z = logsumexp(hidden @ b + np.logaddexp(0, c + hidden @ w.T).sum(1))
    return visible @ c + np.logaddexp(0, b + visible @ w).sum(1) - log_z


def wait_until(condition, seconds=120, pause=0.005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)


class Experiment:
    """A folder with data, a manifest and an output folder."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        self.plugins = FAULTY_PLUGINS
        self.file = folder / "manifest.json"
        for seed, (split, rows) in enumerate({"train": 200, "validation": 50, "test": 60}.items(), 1):
            np.save(folder / f"{split}.npy", noisy_patterns(rows, seed))
        self.manifest = {
            "data": {"train": "train.npy", "validation": "validation.npy", "test": "test.npy"},
            "models": [{"plugin": "rbm", "hidden": 4}],
            "optimizers": ["sgd"],
            "evaluators": ["exact"],
            "train": {"updates": 20, "batch": 10},
            "curves": False,
        }

    def change(self, **keys):
        """A key that is None is left out."""
        self.manifest = {key: value for key, value in {**self.manifest, **keys}.items() if value is not None}
        return self

    def words(self, command, *arguments):
        partial = self.folder / "partial.json"
        partial.write_text(json.dumps(self.manifest))
        partial.replace(self.file)
        return [command, self.file, "--out", self.out, "--plugin-path", self.plugins, *arguments]

    def run(self, *arguments, **options):
        return schatten(*self.words("run", *arguments), **options)

    def check(self, *arguments):
        return schatten(*self.words("check", *arguments)).stdout

    def refusal(self, *arguments):
        """The message of a run that is refused before it writes anything."""
        message = refusal(*self.words("run", *arguments))
        assert not self.out.exists()
        return message

    def start(self, *arguments):
        return subprocess.Popen([PROGRAM, *map(str, self.words("run", *arguments))], env=environment(),
                                text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def runs(self, role=None):
        return [run for run in self.summary()["runs"] if role in (None, run["role"])]

    def statuses(self):
        return [run["status"] for run in self.runs()]

    def record(self, run):
        return json.loads((self.out / run["path"] / "run.json").read_text())

    def model(self, run):
        return dict(np.load(self.out / run["path"] / "model.npz"))

    def table(self, name):
        with open(self.out / name, newline="") as file:
            return list(csv.DictReader(file))

    def stamps(self, pattern="*/*/model.npz"):
        """Tells whether files were written again."""
        found = {}
        for file in self.out.glob(pattern):
            with contextlib.suppress(FileNotFoundError):
                found[file] = (file.stat().st_ino, file.stat().st_mtime_ns)
        return found

    def outcome(self):
        """All that must not depend on threads, interruptions or the place where it ran."""
        files = {file.relative_to(self.out): file.read_bytes() for file in self.out.glob("runs/**/*.npz")}
        curves = [{**row, "seconds": None} for row in self.table("curves.csv")]
        results = [(run["id"], run["status"], run["updates"], run["results"]) for run in self.runs()]
        return files, curves, results
