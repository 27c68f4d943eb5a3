"""Finding every fault that can be known before an encoder runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, first_line, unknown
from lowshot.base.records import read_record
from lowshot.datasets.clips import Clip
from lowshot.evaluation.base_training import training_parts, training_tasks
from lowshot.evaluation.checker import head_faults
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.experiments import IMPORTED, AllClassesEntry, Experiment
from lowshot.evaluation.generalised import generalised_clips
from lowshot.evaluation.on_all_classes import plan_folds, protocol_of
from lowshot.evaluation.suitability import check_suitable, refuse_seen
from lowshot.extraction.text import text_rows
from lowshot.heads.base import Head, Protocol
from lowshot.heads.lookup import is_built_in
from lowshot.splits.folds import FoldParams, fold_clips
from lowshot.splits.meta import Split
from lowshot.splits.plan import EpisodeParams, Plan, pool_of
from lowshot.splits.stored import draw_test_episodes
from lowshot.training.params import TrainParams
from lowshot.workspace.params import Params
from lowshot.workspace.pins import about, read_pin, text_entries
from lowshot.workspace.streams import PlannedFeatures, seen_in

SECTIONS = (
    *("download", "ingest", "sample", "split", "finetune", "features", "pose", "joined", "text"),
    *("episodes", "train", "experiments", "folds", "classifiers", "report"),
)


def _check_heads(
    entry: Experiment,
    heads: list[Head],
    protocol: Protocol,
    shots: list[int] | list[object],
    planned: PlannedFeatures,
) -> None:
    for head in heads:
        text = planned.text(entry.text, aligned=head.text == "aligned")
        check_suitable(entry.method, head, protocol, shots, planned[entry.features], text)
    if is_built_in(entry.method):
        return  # The tests check lowshot's own heads.
    try:
        faults = head_faults(entry.method, heads[0], (protocol,))
    except Exception as error:  # It may need the real features' shape, and is no fault then.
        say(
            f"{entry.method} could not be tried on made-up clips ({first_line(error)}). "
            f"`lowshot check-head {entry.method}` shows where."
        )
    else:
        if faults:
            raise LowshotError("\n".join(faults))


def _check_experiment(
    name: str,
    entry: Experiment,
    split: Split,
    plan: Plan,
    train: TrainParams,
    planned: PlannedFeatures,
) -> None:
    refuse_seen(seen_in(planned[entry.features], "trained_on"), split.classes("test"), "episodes")
    if entry.method == IMPORTED:
        planned.text(entry.text, aligned=False)
        return
    heads = [variant.head for variant in entry.variants(name)]
    _check_heads(entry, heads, "episodes", plan.shots, planned)
    base = Dataset("the training set", split.members("train"), {})
    held_out = Dataset("the validation set", split.members("val"), {})
    for task in {
        task for head in heads if head.trains for task in training_tasks(head, plan, train)
    }:
        training_parts(base, held_out, plan, task, train, train.seeds[0])


def _check_classifier(
    name: str,
    entry: AllClassesEntry,
    clips: list[Clip],
    params: FoldParams,
    planned: PlannedFeatures,
) -> None:
    recipes, pool = planned[entry.features], pool_of(clips, "all")
    heads = [variant.head for variant in entry.variants(name)]
    folds, shots, _ = plan_folds(entry, params, pool, seen_in(recipes, "trained_on"))
    _check_heads(entry, heads, protocol_of(entry, heads[0]), list[object](shots), planned)
    trained_videos = set(seen_in(recipes, "trained_videos"))
    if seen := sum(clips[row].sha256 in trained_videos for row in folds[0].test):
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
    # Where a section is at fault, the entries are still checked, against these.
    plan, train, folds = Plan([2], [0, 1], 1, 0, ["disjoint"]), TrainParams(), FoldParams()
    parted = fold_clips(usable, split)
    planned = PlannedFeatures(params, pins, split, parted)
    with collected("episodes"):
        episodes = params.section("episodes", EpisodeParams)
        plan = draw_test_episodes(split.members("test"), episodes).plan
    with collected("train"):
        train = params.section("train", TrainParams)
    with collected("folds"):
        folds = params.section("folds", FoldParams)
    for name, text in text_entries(params).items():
        with collected(f"text.{name}"):
            others = read_record(pins)["text"][name]["other_classes"]
            text_rows(usable, text, read_pin(pins, "text", name), others)
    for name in params.names("experiments"):
        with collected(f"experiments.{name}"):
            experiment = params.entry("experiments", name, Experiment)
            _check_experiment(name, experiment, split, plan, train, planned)
    for name in params.names("classifiers"):
        with collected(f"classifiers.{name}"):
            entry = params.entry("classifiers", name, AllClassesEntry)
            seen = seen_in(planned[entry.features], "trained_on")
            clips = generalised_clips(split, seen) if entry.generalised else parted
            _check_classifier(name, entry, clips, folds, planned)
    if faults:
        raise LowshotError("\n".join(faults))
