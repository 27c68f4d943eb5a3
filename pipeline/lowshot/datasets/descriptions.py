"""Sentences about classes, from a user's CSV file with the columns label and description."""

from collections.abc import Collection, Iterable
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean, read_sheet
from lowshot.datasets.names import same_name

# The word that stands for the demo's own file.
_DEMO = "demo"


def descriptions_path(param: str) -> Path:
    return (
        Path(__file__).parent / "demo/sentences.csv" if param == _DEMO else Path(param).expanduser()
    )


def read_descriptions(
    param: str, labels: Iterable[str], undescribed: Collection[str] = ()
) -> dict[str, list[str]]:
    """For each of the labels, which the file may spell as `KickBall` or `kick ball`."""
    path, by_name = descriptions_path(param), dict[str, dict[str, None]]()
    for row in read_sheet(path, ["label", "description"]):
        if not row["label"]:
            raise row.fault("the label is empty.")
        if text := " ".join(clean(row["description"]).split()):
            by_name.setdefault(same_name(clean(row["label"])), {})[text] = None
    found = {label: list(by_name.get(same_name(label), ())) for label in labels}
    # Classes with and without would not be compared on equal terms.
    if lacking := [label for label in found if not found[label] and label not in undescribed]:
        raise LowshotError(
            f"{path} has no description of the classes {some(lacking)}. Add a row for each."
        )
    if unused := by_name.keys() - set(map(same_name, found)):
        say(f"{path}: the labels {some(sorted(unused))} are no class here, and are passed over.")
    return found
