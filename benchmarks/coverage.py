"""How often each kind of 95% interval holds the truth, in a seeded simulation.

    python benchmarks/coverage.py [STUDIES]

Each study draws new source groups of the same classes, new examples and new training seeds, and
classifies by prototypes. The truth is the mean result of all the studies.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from lowshot.evaluation.intervals import Estimate, Estimator, FoldEstimator, generalised_weights
from lowshot.splits.episodes import Pool, draw_episodes
from lowshot.splits.folds import FoldParams, Shots, draw_folds, examples_of

Study = Callable[[np.random.Generator], tuple[Estimate, Estimate]]  # accuracy, paired difference


@dataclass(frozen=True)
class World:
    classes: int = 6
    dim: int = 16
    separation: float = 0.7
    group_size: int = 2
    shared: bool = False  # whether a source group shows every class, as one actor would

    def pool(self, clips: int, official: bool = False) -> Pool:
        labels, position = np.divmod(np.arange(self.classes * clips), clips)
        groups = position // self.group_size + labels * clips * (not self.shared)
        sides = (position < 0.6 * clips).tolist() if official else []
        return Pool(labels.astype(str), groups.astype(str), "", sides)

    def centres(self) -> np.ndarray:
        lengths = self.separation * np.linspace(0.6, 1, self.classes)[:, None]
        return lengths * np.random.default_rng(0).normal(size=(self.classes, self.dim))

    def features(self, pool: Pool, rng: np.random.Generator) -> np.ndarray:
        of_group, of_clip = 0.7 * rng.normal(size=(2, len(pool.label), self.dim))
        return self.centres()[pool.label] + of_group[pool.group] + of_clip

    def methods(self, seeds: int, rng: np.random.Generator) -> np.ndarray:
        """(2, seeds, dim): two methods' weights on the features. The second lacks a quarter.

        With several seeds both "train", which leaves each model with random weights of its own.
        """
        weights = np.ones((2, seeds, self.dim))
        weights[1, :, : self.dim // 4] = 0
        return weights * rng.lognormal(0, 0.3 * (seeds > 1), weights.shape)


def _answers(queries: np.ndarray, prototypes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    prototypes = prototypes * weights
    prototypes /= np.linalg.norm(prototypes, axis=-1, keepdims=True)
    return (queries @ prototypes.swapaxes(-1, -2)).argmax(-1)


def episodes(world: World, clips: int, shot: int, seeds: int = 1, count: int = 600) -> Study:
    pool = world.pool(clips)
    drawn = draw_episodes(pool, min(5, world.classes), shot, 3, count, "disjoint", [0])
    estimator, answers = Estimator(pool, drawn), pool.answers(drawn)

    def study(rng: np.random.Generator) -> tuple[Estimate, Estimate]:
        x = world.features(pool, rng).astype(np.float32)
        prototypes = x[drawn.support].mean(2) if shot else world.centres()[drawn.classes]
        weights = world.methods(seeds, rng)[:, :, None, None].astype(np.float32)
        first, second = _answers(x[drawn.query], prototypes, weights) == answers
        return estimator(first), estimator(first, second)

    return study


def all_classes(
    world: World, clips: int, shots: Shots, official: bool, seeds: int = 1, seen: int = 0
) -> Study:
    """The first `seen` classes keep all their examples, and the figure is then a harmonic mean."""
    pool = world.pool(clips, official)
    folds = draw_folds(pool, FoldParams(seeds=list(range(seeds))))
    folds = [fold for fold in folds if not fold.draw or shots not in (0, "all")]
    repeats = list(dict.fromkeys((fold.seed, fold.draw) for fold in folds))
    numbers = np.full((len(repeats), len(pool.label)), -1)
    for fold in folds:
        numbers[repeats.index((fold.seed, fold.draw)), fold.test] = fold.number
    estimator = FoldEstimator(pool.label, pool.group, numbers, shots)

    def study(rng: np.random.Generator) -> tuple[Estimate, Estimate]:
        x, right = world.features(pool, rng), np.zeros((2, *numbers.shape), bool)
        for fold in folds:
            prototypes = world.centres()
            if shots:
                examples = fold.examples[:seen] + examples_of(fold, shots)[seen:]
                prototypes = np.array([x[rows].mean(0) for rows in examples])
            answers = _answers(x[fold.test], prototypes, world.methods(seeds, rng)[:, :1])
            right[:, repeats.index((fold.seed, fold.draw)), fold.test] = (
                answers == pool.label[fold.test]
            )
        first, second = right[..., estimator.tested]
        if seen:
            is_seen = np.arange(world.classes) < seen
            ours, theirs = (generalised_weights(r, estimator.labels, is_seen)[2] for r in right)
            return estimator(first, weights=ours), estimator(first * ours, second * theirs)
        return estimator(first), estimator(first, second)

    return study


def other_dataset(world: World, clips: int, seeds: int = 1) -> Study:
    """Trained on all of one dataset, and tested on another, whose clips all differ in one way."""
    pool, shift = world.pool(clips), 0.3 * np.random.default_rng(1).normal(size=world.dim)
    numbers = np.zeros((seeds, len(pool.label)), int)
    estimator = FoldEstimator(pool.label, pool.group, numbers, "all")

    def study(rng: np.random.Generator) -> tuple[Estimate, Estimate]:
        here, there = world.features(pool, rng), world.features(pool, rng) + shift
        prototypes, weights = here[np.array(pool.members)].mean(1), world.methods(seeds, rng)
        first, second = _answers(there, prototypes, weights[:, :, None]) == pool.label
        return estimator(first), estimator(first, second)

    return study


def kinds() -> Iterator[tuple[str, Callable[[World, int], Study]]]:
    for shot in (0, 1, 5):
        yield f"Episodes, {shot}-shot", partial(episodes, shot=shot)
    yield "Episodes, 1-shot, 3 seeds", partial(episodes, shot=1, seeds=3)
    for official, name in ((False, "Cross-validation"), (True, "Official split")):
        for shots, seeds in ((0, 1), (1, 1), (5, 1), ("all", 1), (1, 3), ("all", 3)):
            title = f"{name}, {shots}-shot".replace("all-shot", "all examples")
            made = partial(all_classes, shots=shots, official=official, seeds=seeds)
            yield title + ", 3 seeds" * (seeds > 1), made
    for shots in (0, 1, 5):
        made = partial(all_classes, shots=shots, official=False, seen=3)
        yield f"Seen and unseen classes, {shots}-shot", made
    yield "Another dataset", other_dataset
    yield "Another dataset, 3 seeds", partial(other_dataset, seeds=3)


def coverage(study: Study, studies: int) -> np.ndarray:
    """In percent, for the accuracy and for the paired difference."""
    rng = np.random.default_rng(4)
    found = np.array([[(e.mean, e.low, e.high) for e in study(rng)] for _ in range(studies)])
    truth = found[..., 0].mean(0)
    return 100 * ((found[..., 1] <= truth) & (truth <= found[..., 2])).mean(0)


WORLDS = [
    World(),
    World(classes=8, dim=32, separation=0.6, group_size=1),
    World(classes=5, dim=24, separation=0.5, shared=True),
]


def main(studies: int) -> None:
    print("| Interval | 20 clips | 20 clips, paired | 200 clips | 200 clips, paired |")
    print("|---|--:|--:|--:|--:|")
    for name, made in kinds():
        found = [
            np.hstack([coverage(made(world, clips), studies) for clips in (20, 200)])
            for world in WORLDS
        ]
        cells = [" / ".join(f"{value:.1f}" for value in column) for column in np.transpose(found)]
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
