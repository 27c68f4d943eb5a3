"""Algorithm 1 of the first paper: meta-sets from different clusters of class meanings."""

from collections.abc import Mapping, Sequence

import numpy as np

from lowshot.base.errors import LowshotError
from lowshot.splits.meta import META_SETS, random_classes

RANDOM_SPLITS = 10

Meanings = Mapping[str, np.ndarray]  # a unit vector for each class


def semantic_classes(meanings: Meanings, sizes: Sequence[int], seed: int) -> dict[str, str]:
    """The largest of three k-means clusters gives the largest meta-set, and so on."""
    from sklearn.cluster import KMeans

    labels = sorted(meanings)
    vectors = np.stack([meanings[label] for label in labels]).astype(np.float64)
    if len(np.unique(vectors, axis=0)) < max(len(sizes), 3) or len(labels) < sum(sizes):
        raise LowshotError(f"{len(labels)} classes are too few for meta-sets of {list(sizes)}.")
    cluster = KMeans(len(sizes), n_init=10, random_state=seed).fit_predict(vectors)
    clusters = sorted((np.flatnonzero(cluster == k) for k in range(len(sizes))), key=len)
    order = np.argsort(sizes, kind="stable")
    if any(len(members) < sizes[i] for members, i in zip(clusters, order, strict=True)):
        fitting = [len(clusters[rank]) for rank in np.argsort(order)]
        raise LowshotError(
            f"the classes fall into clusters of {fitting}, which cannot fill meta-sets of "
            f"{list(sizes)}. Lower `classes` to at most {fitting}, or try another seed or encoder."
        )
    rng = np.random.default_rng(seed)
    return {
        labels[index]: META_SETS[i]
        for members, i in zip(clusters, order, strict=True)
        for index in rng.choice(members, sizes[i], replace=False)
    }


def distances(meanings: Meanings, set_of: Mapping[str, str]) -> list[float]:
    """Table 2: the mean distance of two classes in one meta-set, in two, and the ratio."""
    vectors = np.stack([meanings[label] for label in set_of]).astype(np.float64)
    sets = np.array(list(set_of.values()))
    first, second = np.triu_indices(len(sets), 1)
    squares = np.square(vectors).sum(1)
    apart = np.sqrt((squares[:, None] + squares - 2 * vectors @ vectors.T).clip(0))[first, second]
    same = sets[first] == sets[second]
    intra, inter = float(apart[same].mean()), float(apart[~same].mean())
    return [intra, inter, intra / inter]


def distance_table(meanings: Meanings, set_of: Mapping[str, str]) -> dict[str, list[float]]:
    """This split beside random ones of the same sizes. Empty if there is nothing to compare."""
    sizes = [list(set_of.values()).count(name) for name in META_SETS]
    if max(sizes) < 2 or max(sizes) == sum(sizes):
        return {}
    draws = [
        distances(meanings, random_classes(sorted(meanings), sizes, s))
        for s in range(RANDOM_SPLITS)
    ]
    rows: dict[str, np.ndarray | list[float]] = {
        "split": distances(meanings, set_of),
        "random": np.mean(draws, 0),
        "random_sd": np.std(draws, 0, ddof=1),
    }
    return {name: np.round(values, 4).tolist() for name, values in rows.items()}
