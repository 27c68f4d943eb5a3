"""What each entry of `features`, `pose` and `joined` will hold, and which heads it can feed."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from lowshot.base.errors import LowshotError, unknown
from lowshot.base.records import read_record
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import Weights
from lowshot.encoders.weights import TUNING_RECORD, check_has_text
from lowshot.evaluation.experiments import Experiment, Variant
from lowshot.extraction.joining import JoinParams
from lowshot.extraction.params import VisualParams
from lowshot.finetuning.params import PREFIX, FinetuneParams, training_clips
from lowshot.finetuning.tuning import class_wordings
from lowshot.splits.meta import Split
from lowshot.workspace.params import Params
from lowshot.workspace.pins import NO_TEXT, about, pinned


@dataclass(frozen=True)
class Stream:
    kind: str
    weights: Weights  # of joined streams, the first one's
    trained_on: list[str] = field(default_factory=list)
    trained_videos: frozenset[str] = frozenset()


class Streams:
    def __init__(self, params: Params, pins: Path, split: Split, parted: list[Clip]) -> None:
        self.params, self.pins, self.all = params, pins, dict[str, Stream]()
        tuned = {}
        for name, tuning in params.entries("finetune", FinetuneParams).items():
            with about(f"finetune.{name}"):
                check_has_text(base := pinned(pins, "finetune", name))
                tuned[PREFIX + name] = training_clips(tuning, split, parted)
                class_wordings(tuning, base, [clip.label for clip in tuned[PREFIX + name]])
        for name, entry in params.entries("features", VisualParams).items():
            weights, clips = pinned(pins, "features", name), tuned.get(entry.model, [])
            classes = {*(weights.tuning or {}).get("classes", ()), *(clip.label for clip in clips)}
            record = Path(entry.model).expanduser() / TUNING_RECORD
            videos = (
                read_record(record)["videos"] if record.is_file() else [c.sha256 for c in clips]
            )
            kind = "pixels" if weights.family == "pixels" else "visual"
            self._add(name, Stream(kind, weights, sorted(classes), frozenset(videos)))
        for name in params.names("pose"):
            self._add(name, Stream("pose", pinned(pins, "pose", name)))
        for name, join in params.entries("joined", JoinParams).items():
            with about(f"joined.{name}"):
                first, second = self[join.first], self[join.second]
                if "pixels" in (first.kind, second.kind):
                    raise LowshotError(
                        "`pixels` cannot be joined, because `dvc push` would then share the frames."
                    )
            classes, videos = (
                {*first.trained_on, *second.trained_on},
                first.trained_videos | second.trained_videos,
            )
            self._add(
                name,
                replace(first, kind="joined", trained_on=sorted(classes), trained_videos=videos),
            )

    def _add(self, name: str, stream: Stream) -> None:
        if name.lower() in map(str.lower, self.all):
            raise LowshotError(
                f"params.yaml: features, pose and joined use the name '{name}' twice."
            )
        self.all[name] = stream

    def __getitem__(self, name: str) -> Stream:
        if name not in self.all:
            raise LowshotError(unknown("features entry", name, self.all))
        return self.all[name]

    def check_fit(self, entry: Experiment, variants: list[Variant]) -> None:
        stream, needs = self[entry.features], {variant.head.text for variant in variants}
        if entry.text not in self.params.names("text"):
            raise LowshotError(unknown("text entry", entry.text, self.params.names("text")))
        if stream.kind not in entry.kind.reads:
            raise LowshotError(
                f"{entry.method} reads {' or '.join(entry.kind.reads)} features, but "
                f"{entry.features} holds {stream.kind} ones."
            )
        if needs != {"none"} and entry.text == NO_TEXT:
            raise LowshotError(f"{entry.method} needs text. Name an entry of the text section.")
        if "aligned" in needs:
            text = pinned(self.pins, "text", entry.text)
            if stream.weights.revision != text.revision:
                names = [
                    own.revision if own.revision.startswith(PREFIX) else own.model
                    for own in (stream.weights, text)
                ]
                raise LowshotError(
                    f"{entry.method} compares frames with text, but {' and '.join(names)} share no "
                    "space. Use one model for both, such as siglip2."
                )
            check_has_text(stream.weights)
