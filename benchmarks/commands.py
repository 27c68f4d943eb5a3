"""How long users wait when there is little or nothing to do."""

import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from ruamel.yaml import YAML

from timing import environment, print_table, timed


def stages(space: Path) -> None:
    """Each kind of stage in a first run, where the features are in the cache."""
    seconds: Counter[str] = Counter()
    with subprocess.Popen(
        ["dvc", "repro"],
        cwd=space,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as dvc:
        stage, since = "", time.perf_counter()
        for line in dvc.stdout:
            if found := re.match(r"Running stage '(\w+)|To track", line):
                seconds[stage] += time.perf_counter() - since
                stage, since = found[1], time.perf_counter()
    if dvc.returncode:
        sys.exit("dvc repro failed")
    print_table(
        ["Stages", "Time"], [[name, f"{own:.1f} s"] for name, own in seconds.items() if name]
    )


def run(videos: Path, work: Path) -> None:
    """The folder preset, with one frame a clip: the frames do not matter once they are cached."""
    timed("lowshot", "init", space := work / "workspace", "--videos", videos.absolute())
    params = YAML().load(space / "params.yaml")
    params["features"]["siglip2"]["frames"] = 1
    YAML().dump(params, space / "params.yaml")
    extract = ["lowshot", "extract", videos.absolute(), "--encoder", "siglip2", "--frames", 1]
    extract += ["--out", "f.h5"]
    timed(*extract, cwd=space)
    stages(space)
    commands = {
        "`dvc repro` with nothing changed": ["dvc", "repro"],
        "`lowshot extract`, all cached": extract,
        "`lowshot evaluate`, 3,000 episodes": ["lowshot", "evaluate", "f.h5"],
        "`lowshot --help`": ["lowshot", "--help"],
    }
    rows = [
        [name, f"{statistics.median(timed(*command, cwd=space).seconds for _ in range(5)):.2f} s"]
        for name, command in commands.items()
    ]
    print_table(["Command", "Median of 5"], rows)
