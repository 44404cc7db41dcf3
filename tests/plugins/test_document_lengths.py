"""No optimizer at its defaults ruins a topic model, whatever the documents' lengths."""

import numpy as np
import pytest
import scipy.sparse
from support.program import schatten_json

WORDS = 500
LENGTHS = {"one": np.ones(5000, int), "long": np.full(120, 5000),
           "mixed": np.geomspace(1, 5000, 600).astype(int)}


@pytest.mark.parametrize("lengths", LENGTHS)
def test_every_optimizer_ends_near_the_unigram_model_or_better(experiment, lengths):
    random = np.random.default_rng(1)
    topics = np.exp(random.normal(size=(5, WORDS))) / np.arange(1, WORDS + 1)
    topics /= topics.sum(1, keepdims=True)
    counts = [random.multinomial(length, topics[random.integers(5)]) for length in LENGTHS[lengths]]
    scipy.sparse.save_npz(experiment.folder / "words.npz", scipy.sparse.csr_matrix(counts))
    optimizers = [plugin["name"] for plugin in schatten_json("plugins")["plugins"]
                  if plugin["kind"] == "optimizer"]
    assert {"ssd", "ssd_white", "ssd_adapt", "l1r"} < set(optimizers)
    experiment.change(data={"train": "words.npz", "test": 0.2}, optimizers=optimizers,
                      train={"updates": 60, "batch": 50},
                      models=[{"plugin": "rsbn", "hidden": 5}, {"plugin": "rs_rbm", "hidden": 5}]).run()
    ruined = {}
    for run in experiment.runs():
        (result,) = run["results"]
        ratio = result["perplexity_per_word"] / result["baseline_perplexity_per_word"]
        if ratio >= (1 if run["optimizer"] in {"ssd", "ssd_white"} and lengths != "one" else 1.05):
            ruined[run["id"]] = ratio
    assert not ruined
