"""An entry of `experiments` or `classifiers`, and the variants that its sweeps expand to."""

from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, Self

from pydantic import model_validator

from lowshot.base.errors import LowshotError
from lowshot.base.schema import OneOrMore, Section
from lowshot.evaluation.dataset import Dataset
from lowshot.heads.base import Head
from lowshot.heads.lookup import make_head
from lowshot.splits.folds import AnyShots

IMPORTED = "imported"  # the method of an experiment whose answers another program gave


@dataclass(frozen=True)
class Variant:
    swept: dict[str, Any]  # this variant's values of the options that are lists
    head: Head


class Experiment(Section):
    section: ClassVar[str] = "experiments"

    method: str
    features: str
    text: str
    options: dict[str, Any] | None = None
    test_on: str | None = None  # another dataset's feature file
    predictions: str | None = None  # for `imported`, as is `transductive`
    transductive: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.method != IMPORTED and (self.predictions or self.transductive):
            raise ValueError("`predictions` and `transductive` are only for `method: imported`.")
        if self.method == IMPORTED and (
            self.section != "experiments" or not self.predictions or self.options or self.test_on
        ):
            raise ValueError(
                "`method: imported` belongs in `experiments`, needs `predictions`, and takes no "
                "`options` or `test_on`."
            )
        return self

    def variants(self, name: str) -> list[Variant]:
        """Every combination of the options that are lists."""
        where, options = f"params.yaml: {self.section}.{name}.options", self.options or {}
        sweeps = {key: values for key, values in options.items() if isinstance(values, list)}
        for key, values in sweeps.items():
            if not values or any(values.count(value) > 1 for value in values):
                raise LowshotError(f"{where}.{key}: a sweep needs values, each of them once.")
        chosen = (dict(zip(sweeps, values, strict=True)) for values in product(*sweeps.values()))
        return [Variant(swept, make_head(self.method, options | swept, where)) for swept in chosen]

    def about(self, variants: list[Variant], data: Dataset) -> dict[str, Any]:
        """What a result file says of its entry. Imported answers have no variants."""
        return self.model_dump(include={"method", "features", "text"}) | {
            "variants": [variant.swept for variant in variants] or [{}],
            "options": [v.head.options.model_dump(mode="json") for v in variants] or [{}],
            "transductive": variants[0].head.transductive if variants else self.transductive,
            "recipe": data.recipe,
            "baseline_features": next(iter(data.sources))
            if len(data.sources) > 1
            else self.features,
        }


class AllClassesEntry(Experiment):
    section = "classifiers"

    shots: OneOrMore[AnyShots] | None = None  # in place of folds.shots
    generalised: bool = False  # Training classes keep all their examples; test classes get `shots`.

    @model_validator(mode="after")
    def _one_protocol(self) -> Self:
        if self.generalised and self.test_on:
            raise ValueError("`generalised` and `test_on` are two protocols. Give each an entry.")
        return self
