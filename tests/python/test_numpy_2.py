"""The package gives the same arrays under NumPy 2 as under the NumPy that runs these tests."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.program import PACKAGE_PATH, environment, python

EVERY_KIND_OF_ARRAY = """
import json, numpy as np, schatten
seen = {}

class Spy(schatten.Optimizer):
    def step(self, gradients, parameters):
        gradient = gradients.next()
        (seen["visible"], seen["hidden"]), seen["weights"] = gradients.states()
        return {name: -value for name, value in gradient.items()}

class Joint(schatten.Evaluator):
    metric, kind = "log_joint", "exact"

    def evaluate(self, model, examples, random):
        seen["log_joint"] = model.log_joint([examples, np.ones((len(examples), 3))])
        return seen["log_joint"]

X = np.arange(60).reshape(12, 5) % 7 < 3
model = schatten.RBM(3, updates=20, optimizer=Spy, sampler="enumerate", random_state=1).fit(X)
model.evaluate(X, Joint)
seen.update(transform=model.transform(X), score_samples=model.score_samples(X), sample=model.sample(9),
            fill=model.fill(X, 0), W1=model.parameters["W1"])
print(json.dumps([np.__version__, {name: array.tolist() for name, array in seen.items()}]))
"""


@pytest.fixture
def python_with_numpy_2():
    version = "{}.{}".format(*sys.version_info)
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    prefix = Path(cache, "schatten", f"numpy-2-{version}")
    if not (prefix / "complete").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba to install NumPy 2")
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"python={version}",
                        "numpy>=2", "pandas", "scipy", "scikit-learn"], check=True)
        (prefix / "complete").touch()
    return prefix / "bin" / "python"


def test_every_array_is_the_same(python_with_numpy_2):
    done = subprocess.run([python_with_numpy_2, "-B", "-c", EVERY_KIND_OF_ARRAY], stdout=subprocess.PIPE,
                          env=environment({"PYTHONPATH": PACKAGE_PATH}), check=True)
    version, found = json.loads(done.stdout)
    _, expected = json.loads(python(EVERY_KIND_OF_ARRAY))
    assert not version.startswith("1.")
    assert len(set(expected["score_samples"])) > 1
    assert found == expected
