"""Finding every fault that can be known before an encoder runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lowshot.base.errors import LowshotError, unknown
from lowshot.encoders.weights import check_has_text
from lowshot.evaluation.experiments import Experiment, Variant
from lowshot.evaluation.fitting import draw_lesson, training_tasks
from lowshot.extraction.text import text_rows
from lowshot.splits.meta import Split
from lowshot.splits.plan import EpisodeParams, Plan
from lowshot.splits.stored import draw_test_episodes
from lowshot.training.params import TrainParams
from lowshot.workspace.params import Params
from lowshot.workspace.pins import NO_TEXT, about, pinned, text_entries

SECTIONS = (
    *("download", "ingest", "sample", "split", "features", "text", "episodes", "train"),
    "experiments",
)


def _check_inputs(experiment: Experiment, params: Params, pins: Path) -> None:
    for section, name in (("features", experiment.features), ("text", experiment.text)):
        if name not in params.names(section):
            raise LowshotError(unknown(f"{section} entry", name, params.names(section)))
    if experiment.kind.text != "none" and experiment.text == NO_TEXT:
        raise LowshotError(f"{experiment.method} needs text. Name an entry of the text section.")
    if experiment.kind.text == "aligned":
        visual = pinned(pins, "features", experiment.features)
        text = pinned(pins, "text", experiment.text)
        if visual.revision != text.revision:
            raise LowshotError(
                f"{experiment.method} compares frames with text, but {visual.model} and "
                f"{text.model} share no space. Use one model for both, such as siglip2."
            )
        check_has_text(visual)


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


def check_workspace(params: Params, split: Split, pins: Path) -> None:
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
    plan = train = None
    with collected("episodes"):
        plan = draw_test_episodes(
            split.members("test"), params.section("episodes", EpisodeParams)
        ).plan
    with collected("train"):
        train = params.section("train", TrainParams)
    for name, entry in text_entries(params).items():
        with collected(f"text.{name}"):
            text_rows(split.clips, entry, pinned(pins, "text", name))
    for name in params.names("experiments"):
        with collected(f"experiments.{name}"):
            experiment = params.entry("experiments", name, Experiment)
            variants = experiment.variants(name)
            _check_inputs(experiment, params, pins)
            if plan and train:
                _check_tasks(experiment, variants, split, plan, train)
    if faults:
        raise LowshotError("\n".join(faults))
