"""One table over the results of several workspaces."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError
from lowshot.base.files import read_json
from lowshot.evaluation.intervals import Estimate
from lowshot.report.blocks import DELTA_NOTE, Cell, Table, number_cell, score_cell

# The full set comes first. Version 1 kept it in reports/metrics.json.
_PLACES = ("reports/tables", "tables", "reports", "")
_MEASURES = ("accuracy", "top1", "harmonic_mean")

Key = tuple[str, str, str]  # the test, what else the method was given, and the method


def _cell(record: dict[str, Any], is_baseline: bool) -> Cell:
    mean = next(record[name] for name in _MEASURES if name in record)
    bounds = record.get("low", mean - record["ci95"]), record.get("high", mean + record["ci95"])
    key, gain = "vs_baseline" if "baseline" in record else "vs_prototypes", None
    if key in record:
        difference, half = record[key], record[f"{key}_ci95"]
        gain = Estimate(difference, difference - half, difference + half, 0)
    cell = score_cell(Estimate(mean, *bounds, 0), gain)
    values = (cell.values or {}) | {"baseline": record.get("baseline", "")}
    return Cell(cell.text, cell.detail or "baseline" * is_baseline, cell.tone, values=values)


def _test_name(section: str, key: str) -> str:
    name = re.sub(r"(\d+)(way|shot)-?", r"\1-\2 ", key).replace("any-group", "groups ignored")
    name = re.sub(r"\ball$", "all examples", name).replace("generalised-", "generalised, ")
    return ("all classes, " * (section == "all_classes") + name.replace("other_", "other ")).strip()


def _read(folder: Path) -> tuple[str, dict[Key, Cell]]:
    paths = [folder / place / "metrics.json" for place in _PLACES]
    if not (path := next(filter(Path.is_file, paths), None)):
        raise LowshotError(
            f"{folder} holds no results. Name a workspace or its reports folder, and run "
            "`dvc repro` or `dvc pull` there first."
        )
    metrics, cells = read_json(path), {}
    try:
        for section in ("results", "all_classes"):
            methods = metrics[section]
            for method, tests in methods.items():
                for test, record in tests.items():
                    used = {other.get(test, {}).get("baseline") for other in methods.values()}
                    flags = {"uses_text": "with class text", "transductive": "transductive"}
                    inputs = ", ".join(words for flag, words in flags.items() if record.get(flag))
                    cells[_test_name(section, test), inputs, method] = _cell(record, method in used)
        return metrics["dataset"]["name"] + " (demo)" * metrics["dataset"]["demo"], cells
    except KeyError, TypeError, AttributeError, StopIteration:
        raise LowshotError(
            f"{path} is not a full set of lowshot's results. Run `dvc repro` or `dvc pull` in "
            "its workspace, which gives reports/tables/metrics.json."
        ) from None


def compare(folders: Sequence[Path]) -> Table:
    """A column for each dataset. Rows are matched by the method's name and the test."""
    names, columns = zip(*map(_read, folders), strict=True)
    repeated = {name for name, count in Counter(names).items() if count > 1}
    header = [f"{n} ({f})" if n in repeated else n for n, f in zip(names, folders, strict=True)]

    def order(key: Key) -> list[Any]:
        return [[int(p) if p.isdigit() else p for p in re.split(r"(\d+)", key[0])], key[1]]

    rows = []
    for key in sorted(dict.fromkeys(key for column in columns for key in column), key=order):
        cells = [column.get(key, Cell()) for column in columns]
        means: list[Any] = [cell.values[""] for cell in cells if cell.values]
        mean = sum(means) / len(means) if len(means) == len(cells) else None
        rows.append([Cell(key[0], key[1]), Cell(key[2]), *cells, number_cell(mean)])
    note = DELTA_NOTE.format("each dataset's baseline") + " A mean needs every dataset."
    return Table(
        "comparison", "Accuracy by dataset", ["Test", "Method", *header, "Mean"], rows, note, 2
    )
