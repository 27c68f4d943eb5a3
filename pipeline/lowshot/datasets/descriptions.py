"""Sentences about classes, from a CSV file with the columns label and description."""

from collections.abc import Collection, Iterable
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, some
from lowshot.base.sheets import clean, read_sheet
from lowshot.datasets.inflection import ing_forms
from lowshot.datasets.names import same_name

# The sets that come with lowshot. A language model wrote them, as each file's first line says.
SHIPPED = {
    "demo": "demo/sentences.csv",
    "hmdb51": "class_descriptions/hmdb51.csv",
    "ucf101": "class_descriptions/ucf101.csv",
    "kinetics100": "class_descriptions/kinetics100.csv",
}


def descriptions_path(param: str) -> Path:
    """`param` is the name of a shipped set, or the path of a file."""
    if param in SHIPPED:
        return Path(__file__).parent / SHIPPED[param]
    if not (path := Path(param).expanduser()).is_file():
        raise LowshotError(
            f"the descriptions '{param}' are not a file. Give a CSV file with the columns label "
            f"and description, or one of lowshot's own sets: {', '.join(SHIPPED)}."
        )
    return path


def _spellings(names: Iterable[str]) -> dict[str, set[str]]:
    """Keys that overlap for "push-ups" and `pushup`, and for "brushing hair" and `brush_hair`."""
    return {
        name: {"".join(filter(str.isalnum, same_name(s))).removesuffix("s") for s in (name, form)}
        for name, form in ing_forms(names).items()
    }


def _match(labels: list[str], listed: dict[str, str]) -> dict[str, str]:
    """For each label that the file lists, its key in `listed` (`same_name` -> as written).

    Another spelling counts only if neither side could stand for anything else.
    """
    matched = {label: same_name(label) for label in labels if same_name(label) in listed}
    lacking = [label for label in labels if label not in matched]
    unused = sorted(listed.keys() - matched.values())
    if not (lacking and unused):
        return matched
    spellings = _spellings([*lacking, *(listed[key] for key in unused)])
    pairs = [(a, b) for a in lacking for b in unused if spellings[a] & spellings[listed[b]]]
    for label, key in pairs:
        if sum(label == other or key == other_key for other, other_key in pairs) == 1:
            matched[label] = key
    return matched


def read_descriptions(
    param: str, labels: Iterable[str], undescribed: Collection[str] = ()
) -> dict[str, list[str]]:
    """The sentences about each label. Only the `undescribed` labels may have none."""
    path, labels = descriptions_path(param), list(labels)
    listed: dict[str, str] = {}
    sentences: dict[str, dict[str, None]] = {}
    for row in read_sheet(path, ["label", "description"]):
        if not (label := clean(row["label"])):
            raise row.fault("the label is empty.")
        if text := " ".join(clean(row["description"]).split()):
            listed.setdefault(same_name(label), label)
            sentences.setdefault(same_name(label), {})[text] = None
    matched = _match(labels, listed)
    # Classes with and without would not be compared on equal terms.
    if lacking := [label for label in labels if label not in matched and label not in undescribed]:
        if param in SHIPPED:
            raise LowshotError(
                f"the set '{param}' has no description of the classes {some(lacking)}. Copy "
                f"{path}, add a row for each, and use the copy."
            )
        raise LowshotError(
            f"{path} has no description of the classes {some(lacking)}. Add a row for each."
        )
    if param not in SHIPPED and (unused := listed.keys() - matched.values()):
        names = sorted(listed[key] for key in unused)
        say(f"{path}: the labels {some(names)} are not classes here, so their rows are not used.")
    return {label: list(sentences[matched[label]]) if label in matched else [] for label in labels}
