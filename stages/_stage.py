"""What every stage does first: use this workspace's own library, and end cleanly on bad input."""

import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path

if sys.version_info < (3, 14) or not all(map(importlib.util.find_spec, ("av", "h5py", "timm"))):
    sys.exit(
        f"error: DVC runs the stages with {sys.executable}, which lacks lowshot's packages. "
        "Activate the environment first: source .venv/bin/activate"
    )
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "pipeline"))

from lowshot.base.program import clean_exit, quiet_on_interrupt

quiet_on_interrupt()  # Most of a short stage's time goes to its imports.


def run(main: Callable[..., None]) -> None:
    """Call `main(params, ...)` with the command's arguments, each as its annotated type."""
    from lowshot.base.threads import end_with_parent
    from lowshot.workspace.params import Params
    from lowshot.workspace.temporary import link_untracked

    end_with_parent()
    _, *parameters = inspect.signature(main).parameters.values()
    with clean_exit():
        link_untracked((params := Params()).raw)
        main(
            params,
            *(p.annotation(text) for p, text in zip(parameters, sys.argv[1:], strict=True)),
        )
