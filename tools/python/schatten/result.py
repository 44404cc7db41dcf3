"""One figure of an evaluator."""

from dataclasses import dataclass, field
from typing import Any, Optional

from numpy.typing import NDArray


@dataclass(frozen=True)
class Result:
    """It has every key of a result in summary.json, as an attribute and as an item."""

    evaluator: str
    metric: str
    #: The mean over the examples, in nats for a likelihood.
    value: float
    standard_error: float
    #: "exact", "lower_bound", "upper_bound" or "estimate".
    kind: str
    examples: int
    #: The same figure for independent units.
    baseline: Optional[float]
    warnings: list[str]
    #: One value for each row given; NaN for a row that was not scored.
    per_example: NDArray[Any] = field(repr=False, compare=False)
    record: dict[str, Any] = field(repr=False)
    #: The evaluator's further results.
    others: list["Result"] = field(repr=False, default_factory=list)

    @classmethod
    def of(cls, record: dict[str, Any], per_example: NDArray[Any]) -> "Result":
        value, error = (float("nan") if record[key] is None else record[key]
                        for key in ("value", "standard_error"))
        return cls(record["evaluator"], record["metric"], value, error, record["kind"], record["examples"],
                   record.get("baseline"), record["warnings"], per_example, record)

    @property
    def error(self) -> float:
        """The standard error."""
        return self.standard_error

    def __float__(self) -> float:
        return self.value

    def __getitem__(self, key: str) -> Any:
        return self.record[key]

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("record", ()):
            raise AttributeError(f"this result has no {name!r}")
        return self.record[name]
