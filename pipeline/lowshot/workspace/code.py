"""Hashes of the source that each stage and each head imports.

DVC cannot take a stage's dependencies from a param, and a list of them by hand is soon too short
or too long. So `ingest` writes these hashes to artifacts/code.json, and each stage depends on its
own. An edit then reruns exactly the stages that import the edited file.
"""

import ast
import importlib.util
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_memo, write_memo
from lowshot.base.hashes import hash_content, hash_value
from lowshot.base.records import write_record
from lowshot.heads.lookup import address_of, is_built_in, look_in_own_folders
from lowshot.workspace.params import Params

# The stages that depend on a hash.
STAGES = (
    *("sample", "split", "check", "finetune", "features", "pose", "join", "text"),
    *("episodes", "train", "evaluate", "classify", "report"),
)
# What it says of a head is part of that head's own hash, so a new line in it reruns no other.
_REGISTRY = "lowshot.heads.registry"


def _names_in(node: ast.AST) -> Iterator[str]:
    """Modules that are imported, with a dot for each level up, and "/" + any short string."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        yield module
        yield from (f"{module}{'.' * bool(node.module)}{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Constant):
        if (
            isinstance(node.value, str)
            and node.value.replace(".", "_").replace("-", "_").isidentifier()
        ):
            yield f"/{node.value}"
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        yield from (name for child in node.orelse for name in _names_in(child))
    else:
        yield from (name for child in ast.iter_child_nodes(node) for name in _names_in(child))


class Code:
    """The source under some folders. What each file names is remembered by the file's hash."""

    def __init__(self, roots: Iterable[Path]) -> None:
        self.roots, self._installed = list(roots), dict[str, list[Path]]()  # by top-level package
        self._memo_name = f"code-{hash_value(str(Path.cwd()))[:24]}.json"
        self._before: dict[str, list[str]] = read_memo("hashes", self._memo_name)
        self._names: dict[str, list[str]] = {}
        self.hash_of, self._uses = cache(hash_content), cache(self._direct)
        self._imported = cache(self.files_of)

    def files_of(self, module: str, roots: Iterable[Path] = ()) -> list[Path]:
        """The module's own file last, after the `__init__.py` of each package above it."""
        parts = module.split(".")
        for root in roots or self._installed.get(parts[0], self.roots):
            inits = [root.joinpath(*parts[:n], "__init__.py") for n in range(1, len(parts) + 1)]
            file = inits[-1] if inits[-1].is_file() else root.joinpath(*parts).with_suffix(".py")
            if file.is_file() and module != _REGISTRY:
                return [*filter(Path.is_file, inits[:-1]), file]
        return []

    def add_installed(self, package: str, roots: list[Path]) -> None:
        self._installed[package] = roots
        self._imported.cache_clear()

    def _direct(self, file: Path) -> list[Path]:
        """What a file imports, and the data or scripts beside it that it names."""
        if file.suffix != ".py":
            return []
        if (digest := self.hash_of(file)) not in self._before:
            try:
                self._names[digest] = sorted(set(_names_in(ast.parse(file.read_bytes()))))
            except SyntaxError as error:
                raise LowshotError(f"{file}, line {error.lineno}: {error.msg}.") from None
        found, beside = [], {p.name: p for p in file.parent.iterdir() if p.name != "__pycache__"}
        for name in self._names.setdefault(digest, self._before.get(digest, [])):
            if name.startswith("."):
                up = len(name) - len(name.lstrip(".")) - 1
                found += self.files_of(name.lstrip(".") or "__init__", [file.parents[up]])
            elif not name.startswith("/"):
                found += self._imported(name)
            elif (path := beside.get(name[1:])) and file.parent != Path.cwd():
                is_data = path.is_dir() and not (path / "__init__.py").exists()
                found += sorted(path.glob("*.*")) if is_data else [path] * path.is_file()
        return found

    def used_by(self, files: Iterable[Path]) -> set[Path]:
        found, todo = set(), list(files)
        while todo:
            if (file := todo.pop()) not in found:
                found.add(file)
                todo += self._uses(file)
        return found

    def digest(self, files: Iterable[Path]) -> str:
        return hash_value(sorted((f.name, self.hash_of(f)) for f in self.used_by(files)))[:16]

    def remember(self) -> None:
        if self._names != self._before:
            write_memo(self._names, "hashes", self._memo_name)


def _head_digest(code: Code, method: str) -> str:
    """Empty for what is no head, which `check` reports. Installed heads are followed too."""
    try:
        module, name = address_of(method)
    except LowshotError:
        return ""
    look_in_own_folders()
    if not code.files_of(module) and (spec := importlib.util.find_spec(module.partition(".")[0])):
        places = spec.submodule_search_locations or [spec.origin or ""]
        code.add_installed(spec.name, [Path(place).parent for place in places])
    return f"{name}-{code.digest(code.files_of(module))}"


def write_code_hashes(params: Params, out: Path) -> None:
    code = Code(Path.cwd() / folder for folder in ("stages", "pipeline", ""))
    record = {"stages": {name: code.digest(code.files_of(name)) for name in STAGES}}
    own_heads = {}  # `check` tries these on made-up clips.
    for section in ("experiments", "classifiers"):
        record[section] = {}
        for name in params.names(section):
            entry = params.raw[section][name]
            method = str(isinstance(entry, dict) and entry.get("method"))
            record[section][name] = _head_digest(code, method)
            if not is_built_in(method):
                own_heads[method] = record[section][name]
    code.remember()
    write_record(out, record | {"own_heads": hash_value(own_heads)[:16]})
