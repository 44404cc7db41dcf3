"""What optimizers and evaluators in Python are derived from. docs/python-plugins.md is their guide."""

import ast
import hashlib
import itertools
import types
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar, Optional, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import Block, BoundModel, Gradients

__all__ = ["Block", "BoundModel", "Evaluator", "Gradients", "Optimizer", "Option", "Plugin", "Arrays",
           "sources_checksum"]
Arrays = dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Option:
    """An option that manifests can set. It takes values of its default's type.

    That is a bool, an int, a float, a str, a list of ints or a dict. An option with no default gives
    the type itself.
    """

    name: str
    default: Any
    help: str = ""
    _: KW_ONLY
    at_least: Optional[float] = None
    above: Optional[float] = None
    at_most: Optional[float] = None
    below: Optional[float] = None
    choices: Sequence[str] = ()
    required: bool = False


class Plugin:
    """The first line of its docstring is its summary. Each option is an attribute, set before setup()."""

    options: ClassVar[Sequence[Option]] = ()
    version: ClassVar[str] = "1"
    #: The options of each instance that `schatten test-plugin` tries; without any, it tries the defaults.
    test_options: ClassVar[Sequence[Mapping[str, Any]]] = ()

    def setup(self) -> None:
        """In place of __init__. It may raise InputError for its options, or Unsupported for the model."""

    @classmethod
    def outside_code(cls, options: Mapping[str, Any]) -> str:
        """Text that changes whenever code outside its folder would change its results. A run's key has it."""
        return ""

    def __getattr__(self, name: str) -> Any:
        """Tells type checkers that options become attributes."""
        raise AttributeError(f"{type(self).__name__} has no attribute or option {name!r}")


class Optimizer(Plugin):
    """Turns gradients into a step. Rates, schedules, centring and the penalty belong to the training loop."""

    #: The default rate and schedule.
    rate: float = 0.01
    schedule: str = "constant"

    #: The model's blocks, the manifest's batch size, and the number of training examples.
    blocks: list[Block]
    batch: int
    training_rows: int
    #: Kept between steps and in checkpoints: arrays, numbers and strings, in dicts, lists and tuples.
    state: dict[Any, Any]

    def step(self, gradients: Gradients, parameters: Arrays) -> Mapping[str, ArrayLike]:
        """The move of each block at rate 1: minus the gradient, for plain descent."""
        raise NotImplementedError("an optimizer needs step(self, gradients, parameters)")

    def rule(self, block: Block) -> tuple[str, float]:
        """A name for how it moves this block, and its default rate there."""
        return type(self).__name__.lower(), self.rate

    def save(self) -> Any:
        return self.state

    def restore(self, saved: Any) -> None:
        self.state = saved

    def logged(self) -> Mapping[str, float]:
        """Numbers for metrics.jsonl and the report, asked for at each point of the learning curve."""
        return {}


class Evaluator(Plugin):
    """Gives a value for each example. The host takes their mean and its standard error."""

    metric: ClassVar[str]
    #: "exact", "lower_bound", "upper_bound" or "estimate".
    kind: ClassVar[str] = "estimate"
    higher_is_better: ClassVar[bool] = True
    #: Whether it misses the truth by design, however long it runs.
    approximate: ClassVar[bool] = False

    def check(self, model: BoundModel) -> None:
        """Raises Unsupported, with the reason, if it cannot score this model."""

    def evaluate(self, model: BoundModel, examples: NDArray[np.float64],
                 random: np.random.Generator) -> Union[ArrayLike, Sequence[float]]:
        """`examples` are the visible units, a row each: categories are one-hot, and unobserved cells NaN."""
        raise NotImplementedError("an evaluator needs evaluate(self, model, examples, random)")


def _imported_by(file: Path) -> Iterator[str]:
    """The dotted names that its import statements may mean, wherever they stand."""
    try:
        statements = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)


def source_files(own: Path) -> list[Path]:
    """A file, and the modules in or under its folder that it imports, however indirectly."""
    found = [own]
    # Beside an installed module lies everything else that is installed.
    for file in found if own.parent.name not in ("site-packages", "dist-packages") else ():
        for name, root in itertools.product(_imported_by(file), [file.parent, own.parent, own.parent.parent]):
            for module in itertools.accumulate(name.split("."), Path, initial=root):
                for source in (module.parent / f"{module.name}.py", module / "__init__.py"):
                    if source.is_relative_to(own.parent) and source not in found and source.is_file():
                        found.append(source)
    return sorted(found)


def files_checksum(own: str) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in source_files(Path(own)))).hexdigest()


def sources_checksum(module: Optional[types.ModuleType]) -> str:
    """Of a module's source_files()."""
    own = getattr(module, "__file__", None)
    return files_checksum(own) if own else ""
