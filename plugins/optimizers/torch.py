"""Any PyTorch optimizer, on copies of the blocks in float64. Its `lr` is the rate.

    {"plugin": "torch", "class": "torch.optim.AdamW", "arguments": {"lr": 0.01}}

The class steps at its own `lr`, and that move divided by `lr` is the step at rate 1.
"""

import copy
import importlib
import inspect
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import schatten
from schatten.plugins import Arrays, Block, sources_checksum

try:
    torch: Any = importlib.import_module("torch")
except ImportError as error:
    raise schatten.InputError(f"it needs PyTorch, which {sys.executable} cannot import: {error}") from None


def optimizer_class(name: str) -> Any:
    """It imports the module, and calls nothing of it that is not an optimizer."""
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(importlib.import_module(module or "torch.optim"), attribute)
    except (ImportError, AttributeError, TypeError) as error:
        raise schatten.InputError(f'cannot import the class "{name}" ({error}); expected a name such as '
                                  "torch.optim.AdamW, or MODULE.CLASS on the plugin path or on PYTHONPATH")
    if not inspect.isclass(found) or not issubclass(found, torch.optim.Optimizer):
        raise schatten.InputError(f'"{name}" is not a subclass of torch.optim.Optimizer')
    return found


def each_leaf(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: each_leaf(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(each_leaf(item, change) for item in value)
    return change(value)


class Group:
    """One of PyTorch's optimizers, with the blocks that it moves."""

    def __init__(self, name: str, arguments: dict[str, Any], blocks: list[Block]) -> None:
        self.tensors = {block.name: torch.nn.Parameter(torch.zeros(block.shape, dtype=torch.float64))
                        for block in blocks}
        kind = optimizer_class(name)
        try:
            self.optimizer = kind(list(self.tensors.values()), **arguments)
        except (TypeError, ValueError) as error:
            raise schatten.InputError(f'{name} refuses these "arguments" or blocks: {error}') from None
        self.name = kind.__name__
        # Some classes choose their own rate, and have no lr.
        self.rate = float(self.optimizer.param_groups[0].get("lr") or 1)
        self.takes_closure = "closure" in inspect.signature(self.optimizer.step).parameters

    def step(self, gradient: Arrays, parameters: Arrays) -> Arrays:
        def closure() -> float:
            """Gives the gradient where the step began. The loss is not known."""
            for name, tensor in self.tensors.items():
                if not np.array_equal(tensor.detach().numpy(), parameters[name]):
                    raise schatten.InputError(
                        f"{self.name} asks for the loss at another point, which these models cannot give; "
                        'for LBFGS, set "max_iter": 1 and no line search')
                dense = torch.from_numpy(gradient[name]).contiguous()
                is_sparse = isinstance(self.optimizer, torch.optim.SparseAdam)
                tensor.grad = dense.to_sparse() if is_sparse else dense
            return math.nan

        for name, tensor in self.tensors.items():
            tensor.data.copy_(torch.from_numpy(parameters[name]))
        closure()
        self.optimizer.step(**{"closure": closure} if self.takes_closure else {})
        return {name: (tensor.detach().numpy() - parameters[name]) / self.rate
                for name, tensor in self.tensors.items()}

    def restore(self, saved: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(copy.deepcopy(saved))
        # That casts the state to the parameters' type, and the steps would no longer be the same bits.
        for place, tensor in enumerate(self.tensors.values()):
            if place in saved["state"]:
                self.optimizer.state[tensor] = saved["state"][place]


class Torch(schatten.Optimizer):
    """Any torch.optim class, or a subclass of your own"""

    options = [
        schatten.Option("class", "torch.optim.Adam",
                        "The optimizer, as MODULE.CLASS; its module is imported"),
        schatten.Option("arguments", dict, 'Its keyword arguments; "lr" is the rate'),
        schatten.Option("bias_class", str, "Another class for the biases, if the first takes only matrices"),
        schatten.Option("bias_arguments", dict, "That one's keyword arguments"),
    ]
    test_options = [{"arguments": {"lr": 0.03}}]

    @classmethod
    def outside_code(cls, options: Mapping[str, Any]) -> str:
        classes = [optimizer_class(options[key]) for key in ("class", "bias_class") if options[key]]
        modules = [sys.modules[base.__module__] for kind in classes for base in kind.__mro__
                   if not base.__module__.startswith("torch.")]
        return " ".join([torch.__version__, *map(sources_checksum, modules)])

    def setup(self) -> None:
        name = getattr(self, "class")
        apart = bool(self.bias_class or self.bias_arguments)
        biases = [block for block in self.blocks if apart and not block.is_weights]
        self.groups = [Group(name, self.arguments or {},
                             [block for block in self.blocks if block not in biases])]
        if biases:
            self.groups.append(Group(self.bias_class or name, self.bias_arguments or {}, biases))

    def rule(self, block: Block) -> tuple[str, float]:
        first = self.groups[0]
        own = first if block.name in first.tensors else self.groups[1]
        return own.name + ("" if own is first else " on biases"), own.rate

    def step(self, gradients: schatten.Gradients, parameters: Arrays) -> Arrays:
        gradient = gradients.next()
        threads = torch.get_num_threads()
        # Its sums would otherwise depend on the number of threads.
        torch.set_num_threads(1)
        try:
            return {name: move for group in self.groups
                    for name, move in group.step(gradient, parameters).items()}
        finally:
            torch.set_num_threads(threads)

    def save(self) -> Any:
        return each_leaf([group.optimizer.state_dict() for group in self.groups],
                         lambda leaf: leaf.detach().numpy() if torch.is_tensor(leaf) else leaf)

    def restore(self, saved: Any) -> None:
        tensors = each_leaf(saved, lambda leaf: torch.from_numpy(leaf) if isinstance(leaf, np.ndarray)
                            else leaf)
        for group, own in zip(self.groups, tensors):
            group.restore(own)
