"""The package under NumPy 2, with the newest pandas, scikit-learn and h5py, and with polars and AnnData."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.program import BUILD, PACKAGE_PATH, SOURCE, environment, python

NO_CONDA = 2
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
    packages = [f"python={version}", "numpy>=2", "pandas", "scipy", "scikit-learn", "polars", "anndata",
                "pytest"]
    done = subprocess.run(["bash", "-c", 'source tools/lib/conda.sh && conda_environment "$@"', "bash",
                           f"newest-{version}", *packages], cwd=SOURCE, stdout=subprocess.PIPE, text=True)
    if done.returncode == NO_CONDA:
        pytest.skip("needs micromamba, mamba or conda to install NumPy 2")
    done.check_returncode()
    return Path(done.stdout.strip(), "bin", "python")


def test_every_array_is_the_same(python_with_numpy_2):
    done = subprocess.run([python_with_numpy_2, "-B", "-c", EVERY_KIND_OF_ARRAY], stdout=subprocess.PIPE,
                          env=environment({"PYTHONPATH": PACKAGE_PATH}), check=True)
    version, found = json.loads(done.stdout)
    _, expected = json.loads(python(EVERY_KIND_OF_ARRAY))
    assert not version.startswith("1.")
    assert len(set(expected["score_samples"])) > 1
    assert found == expected


def test_the_estimators_pass_their_tests(python_with_numpy_2):
    files = [Path(__file__).with_name(f"test_{name}.py") for name in ("estimators", "frames")]
    subprocess.run([python_with_numpy_2, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *files,
                    # It has an OpenBLAS of its own, which rounds otherwise than the program's.
                    "-k", "not same_bits"], check=True,
                   env=environment({"PYTHONPATH": PACKAGE_PATH, "SCHATTEN_BUILD": BUILD}))


def test_polars_and_anndata_are_matched_by_name_and_a_new_hdf5_is_not_corrupt(python_with_numpy_2, tmp_path):
    subprocess.run([python_with_numpy_2, "-B", "-c", """
import anndata, h5py, numpy as np, polars, schatten, scipy.sparse
random = np.random.default_rng(0)
frame = polars.DataFrame({"a": random.choice(["x", "y"], 60, p=[0.9, 0.1]),
                          "b": random.choice(["y", "x"], 60)})
model = schatten.RBM(2, updates=50, evaluator="exact").fit(frame)
assert model.score(frame[["b", "a"]]) == model.score(frame) and model.fill(frame).equals(frame)

cells = anndata.AnnData(scipy.sparse.csr_matrix(random.poisson([1, 2, 6], (60, 3)) + 1))
cells.var_names = ["CD4", "TP53", "XIST"]
model = schatten.RSBN(2, updates=50, evaluator="exact").fit(cells)
cells[:, ::-1].copy().write_h5ad("reversed.h5ad")
assert model.score(cells[:, ::-1].copy()) == model.score("reversed.h5ad") == model.score(cells)

with h5py.File("newest.h5", "w", libver="latest") as file:
    file.create_dataset("x", data=cells.X.toarray(), compression="gzip")
try:
    assert model.score("newest.h5") == model.score(cells)
except schatten.InputError as error:
    assert "libver" in str(error) and "corrupt" not in str(error), error
"""], env=environment({"PYTHONPATH": PACKAGE_PATH}), cwd=tmp_path, check=True)
