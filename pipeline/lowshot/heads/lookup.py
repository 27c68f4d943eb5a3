"""From what a user gives as a method (a name, `module:Class`, a class or an object) to a head."""

import importlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError, first_line, unknown
from lowshot.base.schema import parse
from lowshot.heads.base import Head
from lowshot.heads.registry import HEADS

Method = str | type[Head] | Head


def workspace_code() -> Path | None:
    """The `pipeline/` of the workspace that the current folder is in."""
    folders = (folder / "pipeline" for folder in (Path.cwd(), *Path.cwd().parents))
    found = (f for f in folders if (f / "lowshot").is_dir() and f.with_name("dvc.yaml").exists())
    return next(found, None)


def is_built_in(method: str) -> bool:
    return isinstance(HEADS.get(method), str)


def address_of(method: str) -> tuple[str, str]:
    """A method's module and class. Nothing is imported."""
    target = HEADS.get(method, method)
    if isinstance(target, type):
        return target.__module__, target.__name__
    if not (match := re.fullmatch(r"(\w+(?:\.\w+)*):(\w+)", target)) or match[1].endswith(".py"):
        raise LowshotError(
            f"{unknown('method', method, HEADS)} For a head of your own, write module:Class, such "
            "as nearest:Nearest for the class Nearest in pipeline/nearest.py."
        )
    return match[1], match[2]


def look_in_own_folders() -> None:
    """Users' modules are in the workspace's `pipeline/`, installed, or in the current folder."""
    if (code := workspace_code()) and str(code) not in sys.path:
        sys.path.insert(0, str(code))
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()


def head_named(method: str) -> type[Head]:
    kind: Any = HEADS.get(method)
    if not isinstance(kind, type):
        module, name = address_of(method)
        if not module.startswith("lowshot."):
            look_in_own_folders()
        try:
            kind = getattr(importlib.import_module(module), name, None)
        except SyntaxError as error:
            raise LowshotError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None
        except ImportError as error:
            raise LowshotError(
                f"the method {method} cannot be imported: {first_line(error)}. A module is looked "
                "for in the workspace's pipeline/, the installed packages and the current folder."
            ) from None
    if not (isinstance(kind, type) and issubclass(kind, Head)):
        raise LowshotError(f"{method} is not the name of a subclass of lowshot.heads.base.Head.")
    return kind


def name_of(method: Method) -> str:
    if isinstance(method, str):
        return method
    return (method if isinstance(method, type) else type(method)).__name__


def make_head(
    method: Method, options: Mapping[str, Any] | None = None, where: str = "options"
) -> Head:
    """`where` prefixes the names of bad options."""
    if isinstance(method, Head):
        if options:
            raise LowshotError("a head that is already made takes no options. Pass its class.")
        return method
    kind = head_named(method) if isinstance(method, str) else method
    if not (isinstance(kind, type) and issubclass(kind, Head)):
        raise LowshotError(f"the method must be a name, or a Head's class or object, not {kind!r}.")
    if kind.__abstractmethods__:
        raise LowshotError(f"{kind.__name__} must define {', '.join(kind.__abstractmethods__)}.")
    return kind(parse(kind.Options, dict(options or {}), where))
