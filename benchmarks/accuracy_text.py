"""The table of docs/class-text.md: what the wording of classes does to zero-shot accuracy."""

import numpy as np
from scipy.special import comb

from lowshot.encoders.weights import resolve
from lowshot.extraction.params import ING_SLOT, NAME_SLOT, TextParams, prompt_sets
from lowshot.extraction.text import class_texts
from lowshot.heads.similarity import unit
from real_data import RealData, is_odd
from timing import print_table

WAY = 5
DESCRIPTIONS = {"jhmdb": "hmdb51", "ut-interaction": None, "ucf101": "ucf101"}


def _accuracy(clips: np.ndarray, labels: np.ndarray, params: TextParams) -> str:
    """A clip is right in those episodes in which all the other classes score below its own."""
    classes, answers = np.unique(labels, return_inverse=True)
    texts = class_texts(classes.tolist(), resolve(params.model, "text"), params)
    scores = clips @ unit(np.stack([unit(text.vectors).mean(0) for text in texts.values()])).T
    below = (scores < scores[np.arange(len(scores)), answers, None]).sum(1)
    return f"{100 * comb(below, WAY - 1).mean() / comb(len(classes) - 1, WAY - 1):.1f}"


def run(data: RealData) -> None:
    as_written = [template.replace(ING_SLOT, NAME_SLOT) for template in prompt_sets()["captions"]]
    rows = []
    for name, descriptions in DESCRIPTIONS.items():
        file = data.features(name)
        clips = file.features.astype(np.float32).mean(1)
        if name == "jhmdb":
            tuning = np.isin(file.label, sorted(set(file.label))[1::2])
        else:
            tuning = np.array([is_odd(group) for group in file.group])
        wordings = [TextParams(model="siglip2", templates=as_written), TextParams(model="siglip2")]
        if descriptions:
            wordings.append(TextParams(model="siglip2", descriptions=descriptions))
        for part, kept in (("all", np.s_[:]), ("tuning half", tuning), ("other half", ~tuning)):
            cells = [_accuracy(clips[kept], file.label[kept], params) for params in wordings]
            rows.append([f"{name}, {part}", *cells, *[""] * (not descriptions)])
    print_table(["Data", "Names as written", "-ing form", "-ing form and descriptions"], rows)
