"""The entries of the `features` and `text` sections."""

from typing import Literal

from pydantic import field_validator

from lowshot.base.schema import Count, OneOrMore, Section
from lowshot.encoders.recipe import Crop, Precision


class VisualParams(Section):
    model: str
    frames: Count = 16
    crop: Crop = "none"
    precision: Precision = "fast"


class TextParams(Section):
    model: str
    source: Literal["names", "tags", "tags-without-name"] = "names"
    templates: OneOrMore[str] | None = None

    @field_validator("templates")
    @classmethod
    def _have_a_slot(cls, templates: list[str] | None) -> list[str] | None:
        for template in templates or ():
            if "{}" not in template:
                raise ValueError(f"'{template}' has no {{}} for the class name.")
        return templates
