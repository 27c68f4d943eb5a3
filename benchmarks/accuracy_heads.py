"""The heads that do not train, in episodes on SigLIP2's features and flow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import lowshot
from lowshot.encoders.flow import flow_vectors
from lowshot.encoders.runtime import open_runtime
from lowshot.encoders.weights import resolve
from lowshot.evaluation.standalone import Evaluation
from lowshot.heads.streams import Stream
from real_data import RealData, interval, is_odd
from timing import print_table

NAMES = {"jhmdb": "J-HMDB", "ut-interaction": "UT", "ucf101": "UCF"}
DESCRIPTIONS = {"jhmdb": "hmdb51", "ucf101": "ucf101"}
# Each row: the method, and what it is given beside SigLIP2's frames.
ROWS = [
    ("prototypes", ""),
    ("bi-mhm", ""),
    ("otam", ""),
    ("fusion-visual", ""),
    ("fusion-visual", "flow"),
    ("tip-adapter", "names"),
    ("cross-modal-probe", "names"),
    ("fusion", "names"),
    ("fusion", "flow, names"),
    ("tip-adapter", "descriptions"),
    ("cross-modal-probe", "descriptions"),
    ("fusion", "descriptions"),
    ("fusion", "flow, descriptions"),
    ("fusion-visual-transductive", "flow"),
    ("fusion-transductive", "flow, names"),
]
MAIN_ROWS = [ROWS[number] for number in (0, 6, 4, 8, 12)]


@dataclass(frozen=True)
class Clips:
    name: str
    ids: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    frames: np.ndarray
    flow: np.ndarray
    way: int = 5

    @classmethod
    def of(cls, data: RealData, name: str) -> Clips:
        file, flow = data.features(name), data.features(name, "flow")
        return cls(name, file.clip_id, file.label, file.group, file.features, flow.features)

    def take(self, rows: np.ndarray) -> Clips:
        arrays = {key: v[rows] for key, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    def half(self, tuning: bool) -> Clips:
        if self.name == "jhmdb":
            return self.take(np.isin(self.labels, sorted(set(self.labels))[tuning::2]))
        return self.take(np.array([is_odd(group) == tuning for group in self.groups]))

    def videos(self, data: RealData, alter: Callable[[np.ndarray], np.ndarray]) -> Any:
        """Each clip's sampled frames, altered."""
        return (alter(lowshot.sample_frames(data.folder / self.name / name)) for name in self.ids)

    def evaluate(self, method: str, given: str, shot: int, **more: Any) -> Evaluation | None:
        """None where there are no descriptions to give."""
        if "descriptions" in given and self.name not in DESCRIPTIONS:
            return None
        streams = {"frames": Stream(self.frames, text_space=resolve("siglip2", "visual").revision)}
        streams |= {"flow": Stream(self.flow, "flow")} if "flow" in given else {}
        more |= {"text_encoder": "siglip2"} if given not in ("", "flow") else {}
        more |= {"descriptions": DESCRIPTIONS[self.name]} if "descriptions" in given else {}
        sizes: dict[str, Any] = {"way": self.way, "shot": shot, "queries": 3, **more}
        return lowshot.evaluate(streams, method, labels=self.labels, groups=self.groups, **sizes)

    def both_shots(self, method: str, given: str, **more: Any) -> str:
        found = [self.evaluate(method, given, shot, **more) for shot in (1, 5)]
        return " / ".join(f"{result.accuracy:.1f}" for result in found if result)


def _cell(result: Evaluation | None) -> str:
    return interval(result.accuracy, result.ci95) if result else ""


def _compare(title: str, sets: dict[str, Clips], rows: Sequence[tuple[str, str]]) -> None:
    print_table(
        [title, *(", ".join(filter(None, [f"`{method}`", given])) for method, given in rows)],
        [[name, *(clips.both_shots(*row) for row in rows)] for name, clips in sets.items()],
    )


def calibration_error(result: Evaluation) -> str:
    """The mean gap between confidence and accuracy, in ten bins of confidence."""
    confidence = np.exp(result.scores[0].max(2)).ravel()
    gaps = confidence - (result.scores[0].argmax(2) == result.answers).ravel()
    return (
        f"{100 * np.abs(np.bincount((9.999 * confidence).astype(int), gaps)).sum() / len(gaps):.1f}"
    )


def episodes(data: RealData) -> None:
    sets = [Clips.of(data, name) for name in NAMES]
    columns = [f"{name}, {shot}-shot" for name in NAMES.values() for shot in (1, 5)]
    found = {row: [clips.evaluate(*row, shot) for clips in sets for shot in (1, 5)] for row in ROWS}
    print_table(
        ["Method", "Also given", *columns],
        [[f"`{method}`", given, *map(_cell, row)] for (method, given), row in found.items()],
    )
    print_table(
        ["Calibration error", "Also given", *columns],
        [
            [f"`{method}`", given, *(calibration_error(r) if r else "" for r in row)]
            for (method, given), row in found.items()
            if "flow" in given
        ],
    )
    print_table(
        ["Zero-shot", "Given", *NAMES.values()],
        [
            [f"`{method}`", given, *(_cell(clips.evaluate(method, given, 0)) for clips in sets)]
            for given in ("names", "descriptions")
            for method in ("text", "fusion")
        ],
    )


def halves(data: RealData) -> None:
    sets = {
        f"{title}, {'tuning' if tuning else 'other'} half": Clips.of(data, name).half(tuning)
        for name, title in NAMES.items()
        for tuning in (True, False)
    }
    _compare("Half", sets, MAIN_ROWS)


def learned(data: RealData) -> None:
    """Its prior is learned on J-HMDB's tuning classes, and tested on the others."""
    clips = Clips.of(data, "jhmdb")
    base = sorted(set(clips.half(True).labels))
    more = {"base_classes": base[:5], "validation_classes": base[5:], "train": {"epochs": 30}}
    rows = [
        [f"`{method}`", clips.both_shots(method, "flow, names", **more)]
        for method in ("fusion", "fusion-learned")
    ]
    print_table(["Prior", "J-HMDB, other half"], rows)


def cues(data: RealData) -> None:
    sets = [Clips.of(data, name) for name in NAMES]
    changes: dict[str, Callable[[Clips], Clips]] = {
        "Nothing": lambda clips: clips,
        "4 frames of appearance": lambda clips: replace(clips, frames=clips.frames[:, 2::4]),
        "1 frame of appearance": lambda clips: replace(clips, frames=clips.frames[:, 8:9]),
        # The vocabulary is only for features of SigLIP2's own width.
        "No action vocabulary": lambda clips: replace(
            clips, frames=np.pad(clips.frames, ((0, 0), (0, 0), (0, 1)))
        ),
        "Flow alone": lambda clips: replace(clips, frames=np.ones((len(clips.ids), 1, 1))),
    }
    print_table(
        ["Change", *NAMES.values()],
        [
            [name, *(change(clips).both_shots("fusion-visual", "flow") for clips in sets)]
            for name, change in changes.items()
        ],
    )


def hard_footage(data: RealData) -> None:
    jhmdb, rng = Clips.of(data, "jhmdb"), np.random.default_rng(0)
    stand = jhmdb.take(jhmdb.labels == "stand")
    backwards = [flow_vectors(video) for video in stand.videos(data, lambda frames: frames[::-1])]
    both = replace(
        stand.take(np.tile(np.arange(len(stand.ids)), 2)),
        labels=np.repeat(["stand", "sit"], len(stand.ids)),
        frames=np.concatenate([stand.frames, stand.frames[:, ::-1]]),
        flow=np.concatenate([stand.flow, backwards]),
        way=2,
    )

    def darkened(frames: np.ndarray) -> np.ndarray:
        noise = rng.normal(3, 2, (*frames.shape[:3], 1))
        return (30 * np.square(frames / 255) + noise).clip(0, 255).round().astype(np.uint8)

    other, runtime = jhmdb.half(False), open_runtime(resolve("siglip2", "visual"), "fast")
    encoded = [
        (list(runtime.encode(video[1::2])), flow_vectors(video))
        for video in other.videos(data, darkened)
    ]
    frames, flow = (np.array(stream) for stream in zip(*encoded, strict=True))
    sets = {"Standing up, or reversed": both, "Dark": replace(other, frames=frames, flow=flow)}
    _compare("Footage", sets, MAIN_ROWS)
