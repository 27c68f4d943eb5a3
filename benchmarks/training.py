"""SS-CADA-VAE's training beside a plain PyTorch loop, at the paper's sizes on made-up features."""

import time

import numpy as np

import baseline_vae
from lowshot.heads.base import Inputs, Labelled, Lesson
from lowshot.heads.cada_vae import SsCadaVae
from lowshot.splits.episodes import Episodes, Pool, draw_episodes
from lowshot.training.params import TrainParams
from lowshot.training.runs import Advance, side_by_side
from timing import print_table

PARAMS = TrainParams(epochs=4)
BASE, HELD_OUT, CLIPS = 64, 12, 100  # HVU-LD


def made_up(classes: int, dim: int, count: int, seed: int) -> Labelled:
    """Classes differ in 32 directions. The text has ELMo's size."""
    rng, shared = np.random.default_rng(seed), np.random.default_rng(0)
    labels = np.repeat(range(classes), CLIPS)
    hidden = rng.normal(size=(classes, 32))[labels] + rng.normal(size=(len(labels), 32))
    visual, text = (
        (0.5 + hidden @ shared.normal(size=(32, size)) / 64).astype(np.float32)
        for size in (dim, 1024)
    )
    pool = Pool([f"{c:02d}" for c in labels], [str(n) for n in range(len(labels))], "")
    episodes = draw_episodes(pool, 5, 1, 15, count, "disjoint", [seed])
    return Labelled(Inputs(visual, None, text), episodes, pool.answers(episodes))


def compare(dim: int, models: int) -> list[str]:
    base = made_up(BASE, dim, PARAMS.epochs * PARAMS.episodes_per_epoch, 1)
    held_out = made_up(HELD_OUT, dim, PARAMS.validation_episodes, 2)
    visual = np.vstack([base.inputs.visual, held_out.inputs.visual])
    visual, text = ((x - x.min(0)) / np.ptp(x, axis=0) for x in (visual, base.inputs.clip_text))
    own, offset = held_out.episodes, BASE * CLIPS
    shifted = Episodes(own.classes, own.support + offset, own.query + offset)

    def fit(seed: int, advance: Advance) -> float:
        fitted = SsCadaVae().fit(Lesson(base, held_out, False, PARAMS, seed, advance))
        return fitted.curve[fitted.best_epoch - 1]["validation"]

    start = time.perf_counter()
    plain = [
        baseline_vae.train(visual, text, base.episodes, shifted, PARAMS.epochs, seed)
        for seed in range(models)
    ]
    middle = time.perf_counter()
    ours = list(side_by_side("lowshot", fit, range(models)))
    theirs_s, ours_s = middle - start, time.perf_counter() - middle
    times = [f"{theirs_s:.1f} s", f"{ours_s:.1f} s", f"{theirs_s / ours_s:.2f}x"]
    return [str(dim), str(models), *times, f"{np.mean(plain):.1f} / {np.mean(ours):.1f}"]


def run() -> None:
    compare(64, 1)  # Loads PyTorch's optimizers.
    rows = [compare(dim, models) for dim in (1920, 768) for models in (1, 2)]
    print_table(["Feature size", "Models", "Plain loop", "lowshot", "Ratio", "Validation"], rows)
