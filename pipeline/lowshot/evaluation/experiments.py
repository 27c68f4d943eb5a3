"""An entry of `experiments` or `classifiers`, and the variants that its sweeps expand to."""

from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

from pydantic import field_validator

from lowshot.base.errors import LowshotError, unknown
from lowshot.base.schema import OneOrMore, Section, parse
from lowshot.heads.base import Head, Protocol
from lowshot.heads.registry import HEADS
from lowshot.splits.folds import AnyShots


@dataclass(frozen=True)
class Variant:
    swept: dict[str, Any]  # this variant's values of the options that are lists
    head: Head


class Experiment(Section):
    section: ClassVar[str] = "experiments"
    protocol: ClassVar[Protocol] = "episodes"

    method: str
    features: str
    text: str
    options: dict[str, Any] | None = None

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        if method not in HEADS:
            raise ValueError(unknown("method", method, HEADS))
        if cls.protocol not in HEADS[method].protocols:
            other = "classifiers" if cls.protocol == "episodes" else "experiments"
            raise ValueError(f"{method} belongs in the section `{other}`.")
        return method

    @property
    def kind(self) -> type[Head]:
        return HEADS[self.method]

    def variants(self, name: str) -> list[Variant]:
        """Every combination of the options that are lists."""
        where, options = f"params.yaml: {self.section}.{name}.options", self.options or {}
        sweeps = {key: values for key, values in options.items() if isinstance(values, list)}
        for key, values in sweeps.items():
            if not values or any(values.count(value) > 1 for value in values):
                raise LowshotError(f"{where}.{key}: a sweep needs values, each of them once.")
        found = []
        for chosen in product(*sweeps.values()):
            swept = dict(zip(sweeps, chosen, strict=True))
            found.append(
                Variant(swept, self.kind(parse(self.kind.Options, options | swept, where)))
            )
        return found


class Classifier(Experiment):
    section = "classifiers"
    protocol = "classes"

    shots: OneOrMore[AnyShots] | None = None  # in place of folds.shots
    test_on: str | None = None  # another dataset's feature file
