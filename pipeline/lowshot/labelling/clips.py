"""`lowshot label`: a class for each clip."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import Weights
from lowshot.extraction.params import VisualParams
from lowshot.extraction.visual import extract_features
from lowshot.labelling.judge import Judge
from lowshot.labelling.labeller import NONE
from lowshot.store.feature_file import load_features


@dataclass(frozen=True)
class LabelledClip:
    clip: str
    label: str  # "none" where no class fits; empty for an unusable video
    confidence: float
    review: bool  # whether a person should look at it
    best_class: str  # the likeliest class, also where the label is none
    nearest_example: str
    note: str = ""


def label_clips(
    judge: Judge, clips: list[Clip], root: Path, weights: Weights, max_skipped: float
) -> list[LabelledClip]:
    labeller, found = judge.labeller, {}
    params = VisualParams(
        **{key: labeller.recipe[key] for key in ("model", "frames", "crop", "precision")}
    )
    names, examples = [*labeller.classes, NONE], [*labeller.example_ids, ""]
    with tempfile.TemporaryDirectory() as folder:
        skipped = extract_features(
            clips, root, weights, params, out := Path(folder, "clips.h5"), max_skipped
        ).skipped
        file = load_features(out)
        ids = iter(file.clip_id)
        for verdicts in map(judge, file.blocks(range(len(file)))):
            for label, sure, best, nearest in zip(
                verdicts.label,
                verdicts.confidence.tolist(),
                verdicts.best,
                verdicts.nearest,
                strict=True,
            ):
                clip_id, review = next(ids), judge.doubtful(label, sure)
                found[clip_id] = LabelledClip(
                    clip_id, names[label], round(sure, 3), review, names[best], examples[nearest]
                )
    return [
        found.get(c.clip_id) or LabelledClip(c.clip_id, "", 0.0, True, "", "", skipped[c.key])
        for c in clips
    ]
