"""Reading params.yaml. A stage parses its own sections only, and so imports only their code."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from lowshot.base.errors import LowshotError, first_line, unknown
from lowshot.base.files import read_text
from lowshot.base.schema import parse

PARAMS = Path("params.yaml")


def read_yaml(path: Path) -> dict[str, Any]:
    """As DVC reads it: YAML 1.2, in which 1e-3 is a number and `no` is a word."""
    try:
        content = YAML(typ="safe", pure=True).load(read_text(path))
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise LowshotError(f"{path}, line {mark.line + 1}: {error.problem}.") from None
    except (YAMLError, ValueError) as error:
        raise LowshotError(f"{path}: {first_line(error)}.") from None
    if not isinstance(content, dict | None):
        raise LowshotError(f"{path} must be a mapping of keys to values.")
    return content or {}


class Params:
    def __init__(self, path: Path = PARAMS) -> None:
        if not path.is_file():
            raise LowshotError(
                f"there is no {path} here. Go to a workspace, or run `lowshot init`."
            )
        self.raw = read_yaml(path)

    def _values(self, name: str) -> Any:
        if name not in self.raw:
            raise LowshotError(f"params.yaml has no section `{name}`.")
        return self.raw[name]

    def section[T](self, name: str, kind: type[T]) -> T:
        return parse(kind, self._values(name), f"params.yaml: {name}")

    def names(self, section: str) -> list[str]:
        entries = self._values(section)
        if not isinstance(entries, Mapping):
            raise LowshotError(f"params.yaml: {section} must map names to entries. For none: {{}}")
        if not entries and section in ("text", "experiments"):
            raise LowshotError(f"params.yaml: {section} must map at least one name to an entry.")
        for name in entries:
            # It becomes part of a command and of a file name.
            if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name)):
                raise LowshotError(
                    f"params.yaml: {section}: the name '{name}' must start with a letter, and hold "
                    "only letters, digits, - and _."
                )
        if len({name.lower() for name in entries}) < len(entries):
            raise LowshotError(f"params.yaml: {section}: two names differ only in letter case.")
        return list(entries)

    def entry[T](self, section: str, name: str, kind: type[T]) -> T:
        if name not in self.names(section):
            raise LowshotError(
                f"params.yaml: {unknown(f'{section} entry', name, self.names(section))}"
            )
        return parse(kind, self.raw[section][name], f"params.yaml: {section}.{name}")

    def entries[T](self, section: str, kind: type[T]) -> dict[str, T]:
        return {name: self.entry(section, name, kind) for name in self.names(section)}
