"""Noticing a workspace's own edits of code whose results are cached.

A cached result is found by its recipe, which would not change with the code. So code that differs
from lowshot's own adds its hash to the recipe. Unedited code adds nothing, and so goes on using
the results of earlier releases.
"""

import ast
from pathlib import Path
from typing import Any, Literal

from lowshot.base.hashes import hash_value

Job = Literal["pose", "finetuning"]

_LIBRARY = Path(__file__).parents[1]
_FILES: dict[Job, tuple[str, ...]] = {
    "pose": ("extraction/pose.py", "encoders/pose/*.py", "pose/*.py"),
    "finetuning": (
        "finetuning/*.py",
        "heads/wti/interaction.py",
        "training/loop.py",
        "video/augment.py",
    ),
}
# These read the tracks after they are cached.
_LATER = ("descriptors.py", "statistics.py")

# After an edit that leaves the numbers as they are, put the new hash here. After one that changes
# them, also raise the job's version. tests/test_edits.py fails until then, and gives the hash.
UNEDITED: dict[Job, str] = {"pose": "ce40746974bcc460", "finetuning": "aa06a74e3872a7eb"}

_NOT_RUN = ("annotation", "returns", "kind", "type_comment")


def _is_noise(node: Any) -> bool:
    """A docstring, or the empty piece that some Python versions add to an f-string."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Constant) and node.value == ""


def _outline(node: Any) -> Any:
    """Like `ast.dump`, but without the empty fields that differ between Python versions."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_noise(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {name: value for name, value in ast.iter_fields(node) if name not in _NOT_RUN}
    kept = {name: _outline(value) for name, value in fields.items() if value not in (None, [])}
    return [type(node).__name__, kept]


def hash_of(job: Job) -> str:
    """It ignores comments, docstrings, type annotations and layout."""
    paths = sorted(path for pattern in _FILES[job] for path in _LIBRARY.glob(pattern))
    modules = [path for path in paths if path.name not in _LATER and path.stem.isidentifier()]
    return hash_value([_outline(ast.parse(path.read_bytes())) for path in modules])[:16]


def edits(job: Job) -> dict[str, str]:
    """What to add to the job's recipe."""
    return {} if (found := hash_of(job)) == UNEDITED[job] else {"edited_code": found}
