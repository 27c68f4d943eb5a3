"""Finding every fault that can be known before an encoder runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lowshot.base.errors import LowshotError, unknown
from lowshot.datasets.clips import Clip
from lowshot.evaluation.classifiers import plan_folds, shots_for
from lowshot.evaluation.experiments import Classifier, Experiment, Variant
from lowshot.evaluation.fitting import draw_lesson, training_tasks
from lowshot.evaluation.inputs import refuse_seen
from lowshot.extraction.text import text_rows
from lowshot.splits.folds import FoldParams, fold_clips
from lowshot.splits.meta import Split
from lowshot.splits.plan import EpisodeParams, Plan
from lowshot.splits.stored import draw_test_episodes
from lowshot.training.params import TrainParams
from lowshot.workspace.params import Params
from lowshot.workspace.pins import about, pinned, text_entries
from lowshot.workspace.streams import Streams

SECTIONS = (
    *("download", "ingest", "sample", "split", "finetune", "features", "pose", "joined", "text"),
    *("episodes", "train", "experiments", "folds", "classifiers"),
)


def _check_tasks(
    experiment: Experiment, variants: list[Variant], split: Split, plan: Plan, train: TrainParams
) -> None:
    if not any(experiment.kind.takes(shot) for shot in plan.shots):
        needs = "a shot above 0" if experiment.kind.few_shot else "the shot 0"
        raise LowshotError(
            f"{experiment.method} needs {needs} in episodes.shots, which is {plan.shots}."
        )
    for task in {t: 0 for v in variants for t in training_tasks(v.head, plan, train)}:
        draw_lesson(split, plan, task, train, train.seeds[0])


def _check_folds(
    entry: Classifier,
    variants: list[Variant],
    clips: list[Clip],
    folds: FoldParams,
    streams: Streams,
) -> None:
    stream = streams[entry.features]
    pool, drawn, shots, _ = plan_folds(entry, folds, clips, stream.trained_on)
    if not shots_for(variants[0].head, shots):
        needs = "a shot above 0" if entry.kind.few_shot or entry.kind.trains else "the shot 0"
        raise LowshotError(f"{entry.method} needs {needs} in folds.shots, but has {shots}.")
    if seen := sum(clips[row].sha256 in stream.trained_videos for row in drawn[0].test):
        raise LowshotError(
            f"its encoder was fine-tuned on {seen} of the test clips of {pool.name}."
        )


def check_workspace(params: Params, usable: list[Clip], split: Split, pins: Path) -> None:
    """The stages before this one have checked their own sections. Reports all faults at once."""
    faults: list[str] = []

    @contextmanager
    def collected(key: str) -> Iterator[None]:
        try:
            with about(key):
                yield
        except LowshotError as error:
            faults.append(str(error))

    faults += [
        f"params.yaml: {unknown('section', s, SECTIONS)}" for s in params.raw if s not in SECTIONS
    ]
    plan = train = folds = None
    parted = fold_clips(usable, split)
    streams = Streams(params, pins, split, parted)
    with collected("episodes"):
        plan = draw_test_episodes(
            split.members("test"), params.section("episodes", EpisodeParams)
        ).plan
    with collected("train"):
        train = params.section("train", TrainParams)
    with collected("folds"):
        folds = params.section("folds", FoldParams)
    for name, text in text_entries(params).items():
        with collected(f"text.{name}"):
            text_rows(usable, text, pinned(pins, "text", name))
    for name in params.names("experiments"):
        with collected(f"experiments.{name}"):
            experiment = params.entry("experiments", name, Experiment)
            streams.check_fit(experiment, variants := experiment.variants(name))
            refuse_seen(streams[experiment.features].trained_on, split.classes("test"), "episodes")
            if plan and train:
                _check_tasks(experiment, variants, split, plan, train)
    for name in params.names("classifiers"):
        with collected(f"classifiers.{name}"):
            classifier = params.entry("classifiers", name, Classifier)
            streams.check_fit(classifier, variants := classifier.variants(name))
            if folds:
                _check_folds(classifier, variants, parted, folds, streams)
    if faults:
        raise LowshotError("\n".join(faults))
