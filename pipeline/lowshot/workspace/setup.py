"""`lowshot init`: a workspace with its own copy of the code, under git and DVC."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.files import add_lines, atomic, read_text, write_text
from lowshot.workspace.params import PARAMS

_LIBRARY = Path(__file__).resolve().parents[1]
_IGNORE_FILES = (".gitignore", ".dvcignore")


def _template() -> Path:
    """Beside the library in a wheel; at the top of a checkout or workspace otherwise."""
    packaged = _LIBRARY.with_name("lowshot_template")
    return packaged if packaged.is_dir() else _LIBRARY.parents[1]


def _code() -> dict[str, Path]:
    template = _template()
    return {
        "dvc.yaml": template / "dvc.yaml",
        "stages": template / "stages",
        "pipeline/lowshot": _LIBRARY,
    }


def run_dvc(workspace: Path, *arguments: str) -> None:
    # Stages call `python`, which must be this one even if its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "dvc", *arguments]
    if subprocess.run(command, cwd=workspace, env=os.environ | {"PATH": path}, stdout=2).returncode:
        raise LowshotError(f"`dvc {' '.join(arguments)}` failed in {workspace.absolute()}.")


def _copy_code(workspace: Path) -> None:
    for name, source in _code().items():
        with atomic(workspace / name) as partial:
            if source.is_dir():
                shutil.copytree(source, partial, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copyfile(source, partial)
    for name in _IGNORE_FILES:
        if (path := workspace / name).exists():
            # Earlier versions ignored all of data/, which kept `dvc add` out of it.
            lines = [line for line in read_text(path).splitlines() if line != "/data/"]
            write_text(path, "\n".join(lines))
        add_lines(path, read_text(_template() / name).splitlines())


def _start_versioning(workspace: Path) -> None:
    if not (workspace / ".git").exists():
        subprocess.run(["git", "init", "--quiet"], cwd=workspace, check=True)
    if not (workspace / ".dvc").exists():
        run_dvc(workspace, "init", "--quiet")
    # Both would contact DVC's servers. The setting is versioned, so it holds for colleagues too.
    run_dvc(workspace, "config", "core.analytics", "false")
    run_dvc(workspace, "config", "core.check_update", "false")


def _update(workspace: Path) -> None:
    if not (workspace / "stages" / "_stage.py").exists():
        raise LowshotError(f"{workspace} is no lowshot workspace. Leave out --update to make one.")
    if _template().resolve() == workspace.resolve():
        raise LowshotError(f"{workspace} holds the running lowshot itself. Update it with git.")
    backup = workspace / ".lowshot-backup" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    for name in _code():  # The copy may have been edited.
        if (old := workspace / name).exists():
            (backup / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if old.is_dir() else shutil.copyfile)(old, backup / name)
    _copy_code(workspace)
    say(f"Refreshed the code in {workspace}. The previous copy is in {backup}.")


def init_workspace(
    workspace: Path, preset: str | None, videos: Path | None, *, update: bool
) -> None:
    from lowshot.workspace.presets import render_preset, save_preset

    if update:
        if preset or videos:
            raise LowshotError("--update keeps params.yaml. Use `lowshot preset` to change it.")
        return _update(workspace)
    unfinished = workspace / ".init.partial"  # What a stopped `init` left may be replaced.
    names = [str(PARAMS), *(() if unfinished.exists() else _code())]
    if taken := [name for name in names if (workspace / name).exists()]:
        raise LowshotError(
            f"{workspace} already has {some(taken)}. Choose another folder, or refresh its code "
            "with --update."
        )
    if not shutil.which("git"):
        raise LowshotError("DVC needs git, which is not installed.")
    # A checkout's own params.yaml may have been edited, so start from the demo in any case.
    text, _ = render_preset(read_text(_template() / PARAMS), workspace, "demo", None)
    rendered = render_preset(text, workspace, preset or ("folder" if videos else "demo"), videos)
    workspace.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    _start_versioning(workspace)
    _copy_code(workspace)
    save_preset(workspace, *rendered)
    unfinished.unlink()
    return say(f"Made the workspace {workspace}. Next, in that folder: dvc repro")
