"""Running the commands as a user does."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent


def environment(**extra):
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    author = {
        f"GIT_{who}_{key}": "test" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    return os.environ | author | {"PATH": path} | {key: str(value) for key, value in extra.items()}


def run(*command, cwd=None, ok=True, **env):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=environment(**env),
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done


def copy_checkout(folder):
    """A repository of the files that git has or would add."""
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run("git", *command, cwd=folder)
    return folder


class Workspace:
    """A workspace, with a cache of its own."""

    def __init__(self, path, cache, **env):
        self.path, self.env = path, {"LOWSHOT_CACHE": cache, **env}

    def run(self, *command, ok=True):
        return run(*command, cwd=self.path, ok=ok, **self.env)

    def repro(self, *targets, ok=True):
        """The stages that ran, and what they said."""
        done = self.run("dvc", "repro", *targets, ok=ok)
        return re.findall(r"^Running stage '(.*)':", done.stdout, re.MULTILINE), done.stderr

    @property
    def params(self):
        return YAML(typ="safe").load(self.path / "params.yaml")

    def set(self, **sections):
        """Update sections. In those with entries, None removes an entry."""
        params = self.params
        for name, values in sections.items():
            params[name] |= values
            if name in ("features", "text", "experiments", "classifiers"):
                params[name] = {
                    key: value for key, value in params[name].items() if value is not None
                }
        self.replace(**params)

    def replace(self, **sections):
        yaml = YAML(typ="safe")
        yaml.sort_base_mapping_type_on_output = False
        yaml.dump(self.params | sections, self.path / "params.yaml")

    def append(self, name, text):
        with (self.path / name).open("a") as file:
            file.write(text)

    @property
    def metrics(self):
        return json.loads((self.path / "reports/tables/metrics.json").read_text())

    def use_tiny_models(self, visual, text):
        self.replace(
            pose={},
            joined={},
            classifiers={},
            features={"tiny": {"model": str(visual), "frames": 4}},
            text={"none": {}, "tiny": {"model": str(text), "source": "tags"}},
            train={"epochs": 3, "episodes_per_epoch": 3, "validation_episodes": 20},
            experiments={"protos": {"method": "prototypes", "features": "tiny", "text": "none"}},
        )
        self.set(episodes={"episodes": 50, "trials": 2})
