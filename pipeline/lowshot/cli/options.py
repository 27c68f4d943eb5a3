"""The options by which a command chooses a head."""

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Option

from lowshot.base.errors import LowshotError

HeadOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="KEY=VALUE", help="An option of the method. May be repeated."),
]


def parse_options(given: Sequence[str] | None) -> dict[str, Any]:
    """Values are read as in params.yaml."""
    from ruamel.yaml import YAML, YAMLError

    options = {}
    for text in given or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals) or key in options:
            raise LowshotError(f"--option {text}: write KEY=VALUE, with each key once.")
        try:
            options[key] = YAML(typ="safe").load(value)
        except YAMLError:
            raise LowshotError(f"--option {text}: '{value}' is no number, word or list.") from None
    return options
