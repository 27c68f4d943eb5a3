"""Using the unlabelled clips, on all 101 classes of UCF-101 with one CLIP vector a clip."""

import numpy as np

import lowshot
from real_data import RealData
from timing import print_table

METHODS = ["prototypes", "fusion-visual", "fusion-visual-transductive"]
DRAWS = 3
CASES = ["Equal classes", "Sizes differ tenfold", "Half the clips have no class"]


def _draw(
    labels: np.ndarray, groups: np.ndarray, shot: int, case: str, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The examples, drawn at random, and the clips of all other source groups."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.unique(labels))
    shares = np.geomspace(0.1 if case == CASES[1] else 1, 1, len(classes))
    examples, tests = [], []
    for number, (name, share) in enumerate(zip(classes, shares, strict=True)):
        rows = rng.permutation(np.flatnonzero(labels == name))
        if case != CASES[2] or number % 2:
            examples += list(rows[:shot])
            rows = rows[~np.isin(groups[rows], groups[rows[:shot]])]
        tests += list(rows[: max(round(share * len(rows)), 1)])
    return np.array(examples), np.array(tests)


def run(data: RealData) -> None:
    file, rows = np.load(data.folder / "ucf101-clip-features.npz"), []
    features, labels, groups = file["features"], file["label"], file["group"]

    def accuracy(method: str, examples: np.ndarray, tests: np.ndarray) -> list[float]:
        """On all classes, and on those that no default was chosen on."""
        model = lowshot.Classifier(method).fit(
            features[examples], labels[examples], groups[examples]
        )
        right, taught = model.predict(features[tests]) == labels[tests], model.classes_
        other = np.intersect1d(np.unique(labels)[::2], taught)
        return [100 * right[np.isin(labels[tests], part)].mean() for part in (taught, other)]

    for case in CASES:
        draws = [[_draw(labels, groups, k, case, seed) for seed in range(DRAWS)] for k in (1, 5)]
        found = np.array([[[accuracy(m, *d) for d in shot] for shot in draws] for m in METHODS])
        for part, title in enumerate(
            [case, "The same, on the classes not tuned on"][: 1 + (not rows)]
        ):
            rows.append([title, *(f"{a:.1f} / {b:.1f}" for a, b in found[..., part].mean(2))])
    print_table(["Unlabelled clips", *(f"`{method}`" for method in METHODS)], rows)
