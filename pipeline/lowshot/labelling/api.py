"""`lowshot.label` and `lowshot.find`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.schema import parse
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.weights import resolve
from lowshot.extraction.archive import Archive, check_reads_recordings
from lowshot.extraction.params import VisualParams
from lowshot.extraction.scanning import Scan
from lowshot.heads.lookup import Method
from lowshot.labelling.arguments import checked, checked_cut, checked_outs, region_of
from lowshot.labelling.clips import ClipLabeller, unfamiliar_notes
from lowshot.labelling.cuts import write_cuts
from lowshot.labelling.decisions import keeping_decisions
from lowshot.labelling.events import Finder
from lowshot.labelling.exports import export, is_export, moments_of
from lowshot.labelling.finding import against_truth, find_in, read_truth, trust_notes
from lowshot.labelling.labeller import Labeller
from lowshot.labelling.results import (
    Event,
    LabelledClip,
    Record,
    Result,
    keep_labeller,
    path_from,
    save_record,
    write_rows,
    write_scores,
)
from lowshot.labelling.sources import HERE, Sources, Videos, Where, as_path, open_sources
from lowshot.labelling.teaching import model_for, opened, teach, with_method, wording_notes
from lowshot.labelling.windows import event_shapes

FALSE_REJECTIONS = 0.05
Examples = Videos | Mapping[str, Videos]


@dataclass(frozen=True)
class _Teaching:
    """The arguments that make or open a labeller."""

    examples: Examples | None
    classes: str | Sequence[str] | None
    descriptions: Where | None
    labeller: Labeller | Where | None
    method: Method | None
    options: Mapping[str, Any] | None
    flow: bool
    encoder: Where | None
    precision: str
    group_pattern: str | None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> _Teaching:
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def made(self, sources: Sources, *, for_recordings: bool) -> tuple[Labeller, PinnedModel]:
        classes, options = checked("classes", self.classes), checked("options", self.options)
        encoder = self.encoder if self.encoder is None else str(as_path(self.encoder, "encoder"))
        if (self.labeller is None) == (self.examples is None and classes is None):
            raise LowshotError("give --examples, --classes or both; or else a saved --labeller.")
        if self.labeller is not None:
            labeller = self._saved(self.labeller, options)
            return labeller, model_for(labeller, encoder)
        params = parse(VisualParams, {"model": encoder or "siglip2", "precision": self.precision})
        pinned = resolve(params.model, "visual")
        pattern = checked("group_pattern", self.group_pattern)
        if for_recordings:
            check_reads_recordings(pinned)
        descriptions = self.descriptions
        return teach(
            [] if self.examples is None else sources.examples(self.examples, pattern),
            classes,
            pinned,
            params,
            descriptions=None
            if descriptions is None
            else str(as_path(descriptions, "descriptions")),
            method=self.method,
            options=options,
            flow=checked("flow", self.flow),
            trim=for_recordings,
        ), pinned

    def _saved(self, saved: Labeller | Where, options: dict[str, Any] | None) -> Labeller:
        if self.descriptions is not None:
            raise LowshotError("a saved labeller has its classes' text. Leave out --descriptions.")
        if isinstance(saved, Labeller):
            labeller = with_method(saved, self.method)
        else:
            labeller = opened(as_path(saved, "labeller"), self.method)
        if not checked("flow", self.flow) and labeller.examples:
            labeller = replace(
                labeller, examples=replace(labeller.examples, flow=None), flow_recipe=None
            )
        return replace(labeller, options=labeller.options | (options or {}))


def _told(notes: list[str]) -> list[str]:
    if notes:
        say("\n".join(notes))
    return notes


def label(
    videos: Videos,
    *,
    examples: Examples | None = None,
    classes: str | Sequence[str] | None = None,
    descriptions: Where | None = None,
    labeller: Labeller | Where | None = None,
    out: Where | None = None,
    html: Where | None = None,
    save: Where | None = None,
    method: Method | None = None,
    options: Mapping[str, Any] | None = None,
    flow: bool = True,
    encoder: Where | None = None,
    precision: str = "fast",
    false_rejections: float = FALSE_REJECTIONS,
    group_pattern: str | None = None,
    max_skipped: float = 0.05,
    all_frames: bool = False,
    fps: float = 25.0,
) -> Result[LabelledClip]:
    """Give each clip a class, or "none".

    `videos` is a folder, a CSV list, a video, an array of uint8 RGB frames (frames, height, width,
    3) at `fps` a second, or a list of those. `examples` is a folder with a subfolder for each
    class, a CSV list, several of those, or a mapping from each class to its videos. `classes` are
    names, and `labeller` is one that was saved or returned before. `false_rejections` is the share
    of true clips that may be called "none". With `all_frames`, even a clear clip is encoded whole.
    `out` is a CSV file, or by its suffix WebVTT or Label Studio's JSON. `html` is a page, and
    `save` a file for the labeller.
    """
    outs = checked_outs([videos, examples, labeller, descriptions], out=out, html=html, save=save)
    rejections = checked("false_rejections", false_rejections)
    skipped = checked("max_skipped", max_skipped)
    all_frames = checked("all_frames", all_frames)
    teaching = _Teaching.among(locals())
    with open_sources(checked("fps", fps)) as sources:
        clips = sources.clips(videos, "videos")
        taught, pinned = teaching.made(sources, for_recordings=False)
        label_clips = ClipLabeller(taught, pinned, rejections, all_frames=all_frames)
        notes = _told(wording_notes(taught) + label_clips.judge.notes())
        rows = label_clips(clips, skipped)
        rows = keeping_decisions(rows, outs["out"]) if out else rows
        result = Result(
            rows, label_clips.judge.trust, notes + _told(unfamiliar_notes(rows)), taught
        )
        if html:
            from lowshot.labelling.page import write_clips_page

            write_clips_page(outs["html"], sources, result)
        rows = [replace(row, path=sources.lasting(row.path)) for row in rows]
    if save:
        taught.save(outs["save"])
    if out and is_export(outs["out"]):
        export(outs["out"], moments_of(rows))
    elif out:
        record = Record("label", keep_labeller(taught, outs["out"]), rejections)
        write_rows(outs["out"], LabelledClip, rows)
        save_record(outs["out"], record)
    return replace(result, rows=rows)


def _rejections(false_rejections: float | None, recall: float | None) -> float:
    if recall is None:
        return checked(
            "false_rejections", FALSE_REJECTIONS if false_rejections is None else false_rejections
        )
    if false_rejections is not None:
        raise LowshotError("--recall is 1 less --false-rejections. Give only one of them.")
    return round(1 - checked("recall", recall), 9)


def find(
    video: Videos,
    *,
    examples: Examples | None = None,
    classes: str | Sequence[str] | None = None,
    descriptions: Where | None = None,
    labeller: Labeller | Where | None = None,
    out: Where | None = None,
    html: Where | None = None,
    save: Where | None = None,
    scores: Where | None = None,
    cut: Where | None = None,
    truth: Where | None = None,
    method: Method | None = None,
    options: Mapping[str, Any] | None = None,
    flow: bool = True,
    encoder: Where | None = None,
    precision: str = "fast",
    recall: float | None = None,
    false_rejections: float | None = None,
    group_pattern: str | None = None,
    rate: float | None = None,
    region: str | Sequence[float] | None = None,
    all_frames: bool = False,
    engine: str = "local",
    fps: float = 25.0,
) -> Result[Event]:
    """Find the classes' events in one recording or in many. See `label` for what is alike.

    `recall` is the share of events like the examples that should pass the threshold. `rate` is
    frames a second, and by default suits the examples' length. `region` is the left, top, right
    and bottom of the part to look at, from 0 to 1. With `all_frames`, frames in which nothing has
    changed are encoded too. `truth` lists the true events, for the result's `accuracy`. `scores`
    is a CSV file for each class's score over time, and `cut` a folder for the events as clips.
    """
    inputs: list[object] = [video, examples, labeller, descriptions, truth]
    outs = checked_outs(inputs, out=out, html=html, save=save, scores=scores)
    cut_folder = checked_cut(inputs, cut)
    rejections = _rejections(false_rejections, recall)
    engine = parse(Literal["local", "ray"], engine, "engine")
    scan = Scan(
        1 if rate is None else checked("rate", rate),
        region_of(region),
        not checked("all_frames", all_frames),
    )
    teaching = _Teaching.among(locals())
    with open_sources(checked("fps", fps)) as sources:
        listed = sources.clips(video, "video", hashed=False)
        paths = list(dict.fromkeys(Path(clip.path) for clip in listed))
        known = None if truth is None else read_truth(as_path(truth, "truth"), paths)
        taught, pinned = teaching.made(sources, for_recordings=True)
        shapes = event_shapes(taught)
        archive = Archive(
            taught.recipe,
            pinned,
            scan := replace(scan, rate=shapes.rate) if rate is None else scan,
        )
        finder = Finder(taught, shapes, rejections, scan.rate)
        notes = _told(wording_notes(taught) + trust_notes(finder))
        found = archive.open(listed, HERE, engine)
        result = find_in(finder, archive, found.recordings)
        accuracy, measured = (
            (None, []) if known is None else against_truth(result, known, found.recordings)
        )
        notes += found.notes + _told(result.notes + measured)
        videos = [part.recording for part in result.scores]
        rows = keeping_decisions(result.rows, outs["out"], videos) if out else result.rows
        result = replace(result, rows=rows, notes=notes, accuracy=accuracy)
        if cut_folder:
            write_cuts(cut_folder, moments_of(rows), videos)
        if html:
            from lowshot.labelling.page import write_events_page

            write_events_page(outs["html"], sources, result)
        result = replace(
            result,
            rows=[replace(row, recording=sources.lasting(row.recording)) for row in result.rows],
            scores=[replace(s, recording=sources.lasting(s.recording)) for s in result.scores],
        )
    if save:
        taught.save(outs["save"])
    if scores:
        write_scores(outs["scores"], taught.classes, result.scores)
    if out and is_export(outs["out"]):
        export(outs["out"], moments_of(result.rows), [part.recording for part in result.scores])
    elif out:
        searched = [path_from(outs["out"], part.recording) for part in result.scores]
        record = Record("find", keep_labeller(taught, outs["out"]), rejections, scan, searched)
        write_rows(outs["out"], Event, result.rows)
        save_record(outs["out"], record)
    return result
