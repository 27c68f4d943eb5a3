"""The test clips for which a head has stored what it weighted."""

from dataclasses import dataclass

import numpy as np

from lowshot.datasets.clips import Clip
from lowshot.report.drawing import Painter
from lowshot.report.scores import Method


@dataclass(frozen=True)
class Explained:
    clip: Clip
    title: str
    arrays: dict[str, np.ndarray]
    tokens: list[str]


def explained(painter: Painter, head: str) -> tuple[Method, list[Explained]] | None:
    """For the first entry of this head that has something to show."""
    for method in painter.study.methods("classes"):
        if (method.about["method"], method.variant) != (head, 0) or not method.about["explained"]:
            continue
        arrays, clips, cases = method.results.arrays, method.about["clips"], []
        classes = sorted({label for _, label, _ in clips})
        for record in method.about["explained"]:
            clip, prefix = painter.clips[clips[record["row"]][0]], f"explained/{record['row']}/"
            answer = classes[arrays[f"0/{method.most}/predicted"][0, record["row"]]]
            verdict = "right" if answer == clip.label else f"taken for {painter.text(answer)}"
            name = painter.text(clip.clip_id.rpartition("/")[2])
            found = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
            title = f"{name}: {painter.text(clip.label)}, {verdict}"
            cases.append(Explained(clip, title, found, record["tokens"]))
        return method, cases
    return None
