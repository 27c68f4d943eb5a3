"""The entries of the `features`, `pose` and `text` sections."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from lowshot.base.errors import unknown
from lowshot.base.files import read_json
from lowshot.base.schema import Count, Natural, Positive, Section, Weight
from lowshot.encoders.recipe import Crop, Precision

Frames = Annotated[Count, Field(le=1024)]


# In a template, these stand for the class's name: as written, and with its verb in the -ing form.
NAME_SLOT, ING_SLOT = "{}", "{ing}"


def _has_slot(template: str) -> bool:
    return NAME_SLOT in template or ING_SLOT in template


def prompt_sets() -> dict[str, list[str]]:
    return read_json(Path(__file__).with_name("prompts.json"))


class VisualParams(Section):
    model: str
    frames: Frames = 16
    crop: Crop = "none"
    precision: Precision = "fast"
    views: Annotated[Natural, Field(le=64)] = 0
    seed: Natural = 0
    engine: Literal["local", "ray"] = "local"


class PoseParams(Section):
    model: str = "blazepose"
    frames: Frames = 32
    rate: Positive = 5.0
    people: Annotated[Count, Field(le=16)] = 2
    max_gap_s: Weight = 0.7


class TextParams(Section):
    model: str
    source: Literal["names", "tags", "tags-without-name"] = "names"
    templates: list[str] | None = None
    descriptions: str | None = None
    corpus: str | None = None
    tokens: Annotated[Natural, Field(le=512)] = 0

    @field_validator("templates", mode="before")
    @classmethod
    def _named_set(cls, templates: Any) -> Any:
        if not isinstance(templates, str):
            return templates
        if not _has_slot(templates) and templates not in prompt_sets():
            raise ValueError(
                f"has no {{}} for the class name, and is an "
                f"{unknown('set', templates, prompt_sets())}"
            )
        return prompt_sets().get(templates, [templates])

    @field_validator("templates")
    @classmethod
    def _have_a_slot(cls, templates: list[str] | None) -> list[str] | None:
        for template in templates or ():
            if not _has_slot(template):
                raise ValueError(f"'{template}' has no {{}} or {{ing}} for the class name.")
        return templates

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.templates == [] and not self.descriptions:
            raise ValueError("without templates and descriptions, the classes have no text.")
        if self.corpus and self.model != "cbow":
            raise ValueError("`corpus` is for the model cbow, which is trained on it.")
        return self
