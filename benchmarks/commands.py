"""How long users wait when there is little or nothing to do."""

import statistics
from pathlib import Path

from ruamel.yaml import YAML

from timing import print_table, timed


def run(videos: Path, work: Path) -> None:
    """The folder preset, with one frame a clip: the frames do not matter once they are cached."""
    timed("lowshot", "init", space := work / "workspace", "--videos", videos.absolute())
    params = YAML().load(space / "params.yaml")
    params["features"]["siglip2"]["frames"] = params["train"]["epochs"] = 1
    YAML().dump(params, space / "params.yaml")
    timed("dvc", "repro", cwd=space)
    extract = [
        "lowshot",
        "extract",
        videos.absolute(),
        "--encoder",
        "siglip2",
        "--frames",
        1,
        "--out",
        "f.h5",
    ]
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
