"""SS-CADA-VAE's training beside a plain PyTorch loop, at the paper's sizes on made-up features."""

import time

import numpy as np

import baseline_vae
from lowshot.base.console import Advance
from lowshot.heads.base import Inputs, Labelled, Lesson
from lowshot.heads.cada_vae.head import SsCadaVae
from lowshot.heads.cada_vae.options import SsCadaOptions
from lowshot.splits.episodes import Episodes, Pool, draw_episodes
from lowshot.training.params import TrainParams
from lowshot.training.runs import side_by_side
from timing import print_table

EPOCHS = 3
BASE, HELD_OUT, CLIPS = 64, 12, 100  # HVU-LD


def made_up(classes: int, dim: int, shot: int, count: int, seed: int) -> Labelled:
    """Classes differ in 32 directions. The text has ELMo's size."""
    rng, shared = np.random.default_rng(seed), np.random.default_rng(0)
    labels = np.repeat(range(classes), CLIPS)
    hidden = rng.normal(size=(classes, 32))[labels] + rng.normal(size=(len(labels), 32))
    visual, text = (
        (0.5 + hidden @ shared.normal(size=(32, size)) / 64).astype(np.float32)
        for size in (dim, 1024)
    )
    pool = Pool([f"{c:02d}" for c in labels], [str(n) for n in range(len(labels))], "")
    episodes = draw_episodes(pool, 5, shot, 15, count, "disjoint", [seed])
    return Labelled(Inputs(visual, None, text), episodes, pool.answers(episodes))


def compare(dim: int, shots: list[int], steps: int) -> list[str]:
    """A model for each shot, as the `train` stage makes them."""
    params = TrainParams(epochs=EPOCHS, episodes_per_epoch=steps)
    sets = [
        (
            made_up(BASE, dim, k, EPOCHS * steps, 1),
            made_up(HELD_OUT, dim, k, params.validation_episodes, 2),
        )
        for k in shots
    ]
    visual, text = np.vstack([own.inputs.visual for own in sets[0]]), sets[0][0].inputs.clip_text
    visual, text = ((x - x.min(0)) / np.ptp(x, axis=0) for x in (visual, text))

    def plain_fit(base: Labelled, held_out: Labelled) -> float:
        own, offset = held_out.episodes, BASE * CLIPS
        shifted = Episodes(own.classes, own.support + offset, own.query + offset)
        return baseline_vae.train(visual, text, base.episodes, shifted, EPOCHS, 0)

    def fit(own: tuple[Labelled, Labelled], advance: Advance) -> float:
        fitted = SsCadaVae(SsCadaOptions(settings="paper")).fit(
            Lesson(*own, False, params, 0, advance)
        )
        return fitted.curve[fitted.best_epoch - 1]["validation"]

    start = time.perf_counter()
    plain = [plain_fit(*own) for own in sets]
    middle = time.perf_counter()
    ours = list(side_by_side("lowshot", fit, sets))
    theirs_s, ours_s = middle - start, time.perf_counter() - middle
    times = [f"{theirs_s:.1f} s", f"{ours_s:.1f} s", f"{theirs_s / ours_s:.2f}x"]
    return [str(dim), str(shots), str(steps), *times, f"{np.mean(plain):.1f} / {np.mean(ours):.1f}"]


def run() -> None:
    compare(64, [1], 1)  # Loads PyTorch's optimizers.
    # The first is the `paper` preset's.
    jobs = ([1, 3, 5, 10], 20), ([1, 5], 50), ([1], 50)
    rows = [compare(dim, *job) for job in jobs for dim in (1920, 768)]
    print_table(
        [
            "Feature size",
            "Shots",
            "Episodes an epoch",
            "Plain loop",
            "lowshot",
            "Ratio",
            "Validation",
        ],
        rows,
    )
