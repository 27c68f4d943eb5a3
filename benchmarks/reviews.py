"""What 30 reviews achieve in the page's order, from one example a class of J-HMDB.

The order was chosen on the odd-numbered classes. The true class stands in for a person's answer,
and the labeller learns after each.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import stdtrit

from accuracy_footage import Clips
from lowshot.extraction.stepwise import STEPS
from lowshot.labelling.judge import Judge
from lowshot.labelling.review.order import looks_of, most_useful_first
from real_data import RealData, interval
from timing import print_table

REVIEWS = 30
# The unchecked clips' shares and looks, and the examples' looks -> the clip to check
Choose = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], int]
ORDERS: dict[str, Choose] = {
    "random": lambda shares, _, __, rng: rng.integers(len(shares)),
    "smallest margin": lambda shares, *_: np.diff(np.sort(shares)[:, -2:]).argmin(),
    "the page's": lambda shares, looks, examples, _: most_useful_first(shares, looks, examples)[0],
}


def simulate(clips: Clips, rows: np.ndarray, choose: Choose, seed: int) -> tuple[int, int, int]:
    """The errors at the start, those that the reviews met, and those that are left."""
    rng, label = np.random.default_rng(seed), clips.examples.label[rows]
    footage, checked = clips.examples.footage[rows], np.zeros(len(rows), bool)
    checked[[rng.choice(np.flatnonzero(label == number)) for number in np.unique(label)]] = True
    looks, examples = looks_of(footage.frames[:, STEPS[2]]), looks_of(footage.frames)
    errors, met = [], 0
    for review in range(REVIEWS + 1):
        labeller, todo = clips.labeller(rows[checked]), np.flatnonzero(~checked)
        verdicts = Judge(labeller, 0.05)(footage[todo])
        wrong = verdicts.label != clips.truth(rows[todo], labeller)
        errors.append(int(wrong.sum()))
        if review < REVIEWS:
            chosen = choose(verdicts.shares, looks[todo], examples[checked], rng)
            checked[todo[chosen]], met = True, met + int(wrong[chosen])
    return errors[0], met, errors[-1]


def run(data: RealData, seeds: int = 10, halves: Sequence[str] = ("odd", "even")) -> None:
    clips, table = Clips.of(data, "jhmdb"), []
    scale = stdtrit(seeds - 1, 0.975) / seeds**0.5  # of a 95% interval
    for half in halves:
        rows, of_random = clips.half(half == "odd"), None
        for name, choose in ORDERS.items():
            first, met, left = np.array([simulate(clips, rows, choose, s) for s in range(seeds)]).T
            counts = np.array([met, first - left, left])
            of_random = counts.mean(1) if of_random is None else of_random
            cells = [
                f"{interval(count.mean(), scale * count.std(ddof=1))} ({count.mean() / base:.2f}x)"
                for count, base in zip(counts, of_random, strict=True)
            ]
            table.append([f"{half} classes, {name}", f"{first.mean():.1f}", *cells])
    header = ["Order", "Errors at first", "Corrected directly", "Removed with learning", "Left"]
    print_table(header, table)
