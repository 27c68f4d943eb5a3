"""`lowshot find`: events in a long recording.

A short window slides over the frames' features, and is judged as a clip. The likeliest sequence of
classes, with a cost for each change, turns the windows into events.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lowshot.base.threads import batched
from lowshot.labelling.judge import Judge
from lowshot.labelling.labeller import Examples, Labeller
from lowshot.video.sampling import frame_indices

_WINDOW_S = 2.0  # or an example's length, if that is less
_CHANGE_COST_S = 1.7  # in log likelihood x seconds
_NEAR_MISS = 0.3  # of that cost
_FLOOR = 0.03  # No window, as across a cut, can rule a class out.
_EXCERPTS = 3  # of each example
_WINDOWS_AT_ONCE = 128


@dataclass(frozen=True)
class Event:
    label: str
    start_s: float
    end_s: float
    confidence: float
    review: bool  # whether a person should look at it
    nearest_example: str


def window_frames(examples: Examples | None, rate: float) -> int:
    length_s = np.median(np.ptp(examples.timestamps_s, axis=1)) if examples else _WINDOW_S
    return max(round(min(length_s, _WINDOW_S) * rate), 2) | 1


def excerpts_of(examples: Examples, window: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Windows as a recording would give them, on which the judge is calibrated."""
    times, span_s = examples.timestamps_s, (window - 1) / rate
    starts = times[:, :1] + (np.ptp(times, axis=1, keepdims=True) - span_s).clip(0) * np.linspace(
        0, 1, _EXCERPTS
    )
    wanted = starts[..., None] + frame_indices(window, times.shape[1]) / rate
    nearest = np.abs(wanted[..., None] - times[:, None, None]).argmin(3)
    sources = np.arange(len(times)).repeat(_EXCERPTS)
    return examples.frames[sources[:, None], nearest.reshape(len(sources), -1)], sources


def _windows(
    features: Iterable[tuple[float, np.ndarray]], size: int
) -> Iterator[tuple[float, np.ndarray]]:
    """One around each frame. At the recording's ends they are shorter."""
    held: deque[tuple[float, np.ndarray]] = deque()
    centre, half = 0, size // 2
    for item in features:
        held.append(item)
        if len(held) - centre > half:
            yield held[centre][0], np.stack([vector for _, vector in held])
            centre += 1
            if centre > half:
                held.popleft()
                centre -= 1
    for at in range(centre, len(held)):
        yield held[at][0], np.stack([vector for _, vector in held][max(at - half, 0) :])


def likeliest_path(scores: np.ndarray, change_cost: float) -> np.ndarray:
    """Viterbi's, for (steps, states) log likelihoods."""
    total, states = np.zeros(scores.shape[1]), np.arange(scores.shape[1])
    came_from = np.empty(scores.shape, np.int16)
    for step, own in enumerate(scores):
        changed = total.max() - change_cost
        came_from[step], total = (
            np.where(total >= changed, states, total.argmax()),
            np.maximum(total, changed) + own,
        )
    path = np.full(len(scores), total.argmax())
    for step in range(len(scores) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return path


def _runs(path: np.ndarray) -> Iterator[tuple[int, int]]:
    return pairwise(np.flatnonzero(np.diff(path, prepend=-1, append=-1)).tolist())


def judge_for_windows(labeller: Labeller, false_rejections: float, rate: float) -> Judge:
    examples = labeller.examples
    return Judge(
        labeller,
        false_rejections,
        excerpts_of(examples, window_frames(examples, rate), rate) if examples else None,
    )


def find_events(
    judge: Judge, features: Iterable[tuple[float, np.ndarray]], rate: float, length_s: float
) -> list[Event]:
    labeller, times, shares, nearest = judge.labeller, [], [], []
    for batch in batched(
        _windows(features, window_frames(labeller.examples, rate)), _WINDOWS_AT_ONCE
    ):
        verdicts = judge(
            np.stack([own[frame_indices(len(own), labeller.recipe["frames"])] for _, own in batch])
        )
        times += [time_s for time_s, _ in batch]
        shares.append(verdicts.shares.astype(np.float32))
        nearest.append(verdicts.nearest)
    likelihoods, examples = np.concatenate(shares), np.concatenate(nearest)
    scores, none = np.log(likelihoods + _FLOOR), len(labeller.classes)
    firm = likeliest_path(scores, _CHANGE_COST_S * rate)
    # What only just fails to be an event is shown too, for review.
    path, eager = firm.copy(), likeliest_path(scores, _NEAR_MISS * _CHANGE_COST_S * rate)
    for first, stop in _runs(eager):
        if stop - first >= _WINDOW_S * rate and (firm[max(first - 1, 0) : stop + 1] == none).all():
            path[first:stop] = eager[first]
    borders = np.r_[0, (np.array(times[1:]) + times[:-1]) / 2, length_s].round(2).tolist()
    events = []
    for first, stop in _runs(path):
        if (label := path[first]) != none:
            own = likelihoods[first:stop, label]
            sure, example = (
                float(np.median(own)),
                [*labeller.example_ids, ""][examples[first + own.argmax()]],
            )
            events.append(
                Event(
                    labeller.classes[label],
                    borders[first],
                    borders[stop],
                    round(sure, 3),
                    judge.doubtful(label, sure) or bool(firm[first] == none),
                    example,
                )
            )
    return events
