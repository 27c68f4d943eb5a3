"""Typed settings whose errors name the key, the bad value and the nearest good one."""

from typing import Annotated, Any, overload

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from lowshot.base.errors import LowshotError, unknown


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"is {str(value).lower()}, but must be a number.")
    return value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)]
Natural = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Weight = Annotated[float, Field(ge=0), BeforeValidator(_not_a_flag)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_a_flag)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_flag)]
type OneOrMore[T] = Annotated[list[T], Field(min_length=1), BeforeValidator(_as_list)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if not cls.model_fields:
                raise ValueError(f"takes no keys, but has '{key}'.")
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return {} if values is None else values


@overload
def parse[T](kind: type[T], values: Any, where: str = "") -> T: ...
@overload
def parse(kind: object, values: Any, where: str = "") -> Any: ...
def parse(kind: Any, values: Any, where: str = "") -> Any:
    """Validate `values`, reporting every fault. `where` prefixes the keys: "params.yaml: split"."""
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(str(part) for part in (where, *fault["loc"]) if part != "")
            key = key.replace(":.", ": ").removesuffix(":")
            if fault["type"] == "value_error":
                cause = str(fault["ctx"]["error"])
            elif fault["type"] == "missing":
                cause = "is missing."
            elif fault["type"] == "model_type":
                cause = f"must be a mapping of keys to values (got {fault['input']!r})."
            else:
                cause = f"{fault['msg'].removeprefix('Input ')} (got {fault['input']!r})."
            faults.append(f"{key}: {cause}" if key else cause)
        raise LowshotError("\n".join(faults)) from None
