"""The plugin torch, and our own rules against PyTorch's."""

import numpy as np
import pytest
from support import program
from support.experiments import noisy_patterns

import schatten

TRAIN = noisy_patterns(40, 1)
OWN_CLASS = """
import torch

class Halved(torch.optim.SGD):
    def step(self):
        for tensor in self.param_groups[0]["params"]:
            tensor.grad /= 2
        super().step()
"""


def torch_entry(name, **arguments):
    return {"plugin": "torch", "class": name, "arguments": arguments}


def weights_after(entry, model=schatten.RBM, **keywords):
    fitted = model(4, updates=20, batch=40, sampler="enumerate", random_state=1,
                   optimizer={**entry, "penalty": 0}, **keywords).fit(TRAIN)
    return np.concatenate([array.ravel() for array in fitted.parameters.values()])


@pytest.mark.parametrize("model", [schatten.RBM, schatten.SBN])
@pytest.mark.parametrize("ours, theirs", [
    ({"plugin": "sgd", "rate": 0.5}, torch_entry("torch.optim.SGD", lr=0.5)),
    ({"plugin": "sgd", "rate": 0.5, "momentum": 0.8}, torch_entry("torch.optim.SGD", lr=0.1, momentum=0.8)),
    ({"plugin": "adagrad", "rate": 0.1}, torch_entry("torch.optim.Adagrad", lr=0.1, eps=1e-8)),
    ({"plugin": "rmsprop", "rate": 0.02}, torch_entry("torch.optim.RMSprop", lr=0.02, alpha=0.9)),
    ({"plugin": "adam", "rate": 0.05}, torch_entry("torch.optim.Adam", lr=0.05)),
])
def test_our_rule_is_pytorch_s(model, ours, theirs):
    expected = weights_after(theirs, model)
    assert abs(expected - weights_after({"plugin": "sgd", "rate": 1e-12}, model)).max() > 0.05
    np.testing.assert_allclose(weights_after(ours, model), expected, rtol=0, atol=1e-10)


def test_every_class_of_torch_optim_learns():
    import torch

    names = [name for name, found in vars(torch.optim).items()
             if isinstance(found, type) and found.__module__ != "torch.optim.optimizer"]
    assert len(names) > 10
    start = schatten.SBN(4, updates=0, random_state=1, evaluator="exact").fit(TRAIN).score(TRAIN)
    for name in names:
        entry = {**torch_entry(name, lr=0.03), **{"Muon": {"bias_class": "Adam"}}.get(name, {})}
        if name == "LBFGS":
            entry["arguments"]["max_iter"] = 1
        model = schatten.SBN(4, updates=20, sampler="enumerate", random_state=1, evaluator="exact",
                             optimizer=entry)
        assert model.fit(TRAIN).score(TRAIN) > start, name


def test_a_subclass_of_one_s_own_in_a_batch(experiment):
    experiment.plugins = experiment.folder
    (experiment.folder / "mine.py").write_text(OWN_CLASS)
    experiment.change(models={"plugin": "rbm", "hidden": 4, "sampler": "enumerate"}, optimizers=[
        {**torch_entry("mine.Halved", lr=0.4), "penalty": 0}, {"plugin": "sgd", "penalty": 0}]).run()
    halved, ours = map(experiment.model, experiment.runs())
    np.testing.assert_allclose(halved["W1"], ours["W1"], atol=1e-12)
    (experiment.folder / "mine.py").write_text(OWN_CLASS.replace("2", "3"))
    experiment.run()
    assert len(experiment.stamps()) == 3


def test_a_gradient_at_another_point_is_refused():
    import torch

    class Ahead(torch.optim.SGD):
        def step(self, closure=None):
            super().step()
            closure()

    globals()["Ahead"] = Ahead
    with pytest.raises((ValueError, RuntimeError), match="loss at another point"):
        weights_after(torch_entry(f"{__name__}.Ahead", lr=0.1))


def test_it_passes_test_plugin_which_restores_its_state():
    file = program.BUILD / "lib/schatten/plugins/torch.py"
    assert "0 failed" in program.schatten("test-plugin", file).stdout


@pytest.mark.parametrize("entry, message", [
    (torch_entry("os.system"), "not a subclass of torch.optim.Optimizer"),
    (torch_entry("collections.OrderedDict"), "not a subclass"),
    (torch_entry("torch.optim.Adma"), "cannot import"),
    (torch_entry("torch.optim.Adam", rate=1), "refuses"),
    (torch_entry("torch.optim.LBFGS"), "loss at another point"),
])
def test_what_is_no_optimizer_is_refused(entry, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        weights_after(entry)
