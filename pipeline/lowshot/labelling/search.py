"""`lowshot.search`: the moments in recordings that look most like a sentence or a clip."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import StrictStr

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Count, parse
from lowshot.base.sheets import write_sheet
from lowshot.base.threads import ordered_map
from lowshot.datasets.clips import Clip
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import visual_recipe
from lowshot.encoders.weights import check_has_text, resolve
from lowshot.extraction.archive import Archive, check_reads_recordings
from lowshot.extraction.params import TextParams, VisualParams
from lowshot.extraction.recording import Recording, open_recording
from lowshot.extraction.scanning import Scan
from lowshot.extraction.text import class_texts
from lowshot.heads.similarity import unit
from lowshot.labelling.arguments import checked, checked_cut, checked_outs, region_of
from lowshot.labelling.clip_reader import FeatureReader, flow_recipe
from lowshot.labelling.cuts import write_cuts
from lowshot.labelling.exports import Moment, export, is_export
from lowshot.labelling.labeller import Labeller
from lowshot.labelling.peaks import Curve, Hit, best_hits, cosines, smoothed
from lowshot.labelling.results import Record, keep_labeller, path_from, save_record
from lowshot.labelling.sources import HERE, Videos, Where, as_path, open_sources
from lowshot.labelling.windows import RATES
from lowshot.video.timeline import UnusableVideoError

MATCH = "match"  # the class of hits, where no sentence names it
_WINDOW_S, _LONGEST_WINDOW_S = 2.0, 12.0


@dataclass(frozen=True)
class Query:
    name: str
    vector: np.ndarray  # (dim,), of length 1
    window_s: float = _WINDOW_S


def sentence_query(text: str, pinned: PinnedModel) -> Query:
    if not any(map(str.isalnum, sentence := " ".join(text.split()))):
        raise LowshotError('--text has no words. Write a sentence, as in "a person falls".')
    check_has_text(pinned)
    texts = class_texts([sentence], pinned, TextParams(model=pinned.model, templates=["{}"]))
    return Query(sentence, unit(texts[sentence].vectors[0]))


def clips_query(clips: Sequence[Clip], pinned: PinnedModel, recipe: dict) -> Query:
    reader = FeatureReader(pinned, recipe, flow=False)
    _, footage, times_s = reader.whole(clips, "Example")
    if lost := [clip for clip in clips if clip.key in reader.skipped]:
        raise LowshotError(f"--like: {lost[0].path}: {reader.skipped[lost[0].key]}.")
    length_s = min(float(np.median(np.ptp(times_s, axis=1))), _LONGEST_WINDOW_S)
    return Query(MATCH, unit(unit(footage.frames.astype(np.float32)).mean((0, 1))), length_s)


def _opened(clip: Clip) -> Recording | None:
    """`Archive.open` lists the unusable ones."""
    with suppress(UnusableVideoError):
        found = open_recording(Path(clip.path))
        return replace(found, start_s=clip.start_s or 0.0, end_s=clip.end_s or np.inf)
    return None


def _by_archive(
    clips: Sequence[Clip], archives: Iterator[Archive]
) -> Iterator[tuple[Archive, list[Clip]]]:
    """`find` chooses a rate for its examples. Each recording gets the one that lacks the least."""
    recordings = dict(zip(clips, ordered_map(_opened, clips), strict=True))
    best: dict[Clip, tuple[int, Archive]] = {}
    for archive in archives:
        for clip, recording in recordings.items():
            if recording and (clip not in best or best[clip][0]):
                lacking = len(archive.lacking(recording)) * archive.scan.frames
                if clip not in best or lacking < best[clip][0]:
                    best[clip] = lacking, archive
        if not any(lacking for lacking, _ in best.values()):
            break
    groups: dict[Archive, list[Clip]] = {}
    usual = next((chosen for _, chosen in best.values()), archive)
    for clip in clips:
        groups.setdefault(best[clip][1] if clip in best else usual, []).append(clip)
    yield from groups.items()


def _curve(archive: Archive, query: Query, recording: Recording) -> Curve:
    parts = [(at_s, cosines(frames, query.vector)) for at_s, frames in archive.frames(recording)]
    times_s, scores = map(np.concatenate, zip(*parts, strict=True))
    width = round(query.window_s * archive.scan.rate) | 1
    middles_s = (times_s[:-1] + times_s[1:]) / 2
    borders_s = np.r_[recording.start_s, middles_s, recording.stop_s]
    return Curve(recording.path.as_posix(), borders_s, smoothed(scores, width), width)


def search(
    videos: Videos,
    *,
    text: str | None = None,
    like: Videos | None = None,
    top: int = 50,
    out: Where | None = None,
    cut: Where | None = None,
    encoder: Where | None = None,
    precision: str = "fast",
    rate: float | None = None,
    region: str | Sequence[float] | None = None,
    all_frames: bool = False,
    engine: str = "local",
    fps: float = 25.0,
) -> list[Hit]:
    """The `top` moments across all recordings for the sentence `text` or the clip `like`.

    The best comes first, and no two overlap. The other arguments are those of `find`, whose cached
    features this shares. Without a `rate`, a recording is read at the one that is in the cache.
    """
    if (text is None) == (like is None):
        raise LowshotError("give either --text with a sentence, or --like with a clip.")
    text, top = parse(StrictStr | None, text, "text"), parse(Count, top, "top")
    engine = parse(Literal["local", "ray"], engine, "engine")
    outs, cut_folder = checked_outs([videos, like], out=out), checked_cut([videos, like], cut)
    rates = RATES if rate is None else [checked("rate", rate)]
    skips = [False] if checked("all_frames", all_frames) else [True, False]
    scans = [Scan(each, region_of(region), skip) for skip in skips for each in rates]
    model = "siglip2" if encoder is None else str(as_path(encoder, "encoder"))
    params = parse(VisualParams, {"model": model, "precision": precision})
    with open_sources(checked("fps", fps)) as sources:
        listed = sources.clips(videos, "videos", hashed=False)
        check_reads_recordings(pinned := resolve(params.model, "visual"))
        recipe = visual_recipe(pinned, params.frames, params.crop, params.precision)
        if like is None:
            query = sentence_query(text or "", pinned)
        else:
            query = clips_query(sources.clips(like, "like"), pinned, recipe)
        curves = list[Curve]()
        for archive, clips in _by_archive(listed, (Archive(recipe, pinned, s) for s in scans)):
            recordings = archive.open(clips, HERE, engine).recordings
            curves += ordered_map(partial(_curve, archive, query), recordings)
        hits, searched = best_hits(curves, top), [curve.recording for curve in curves]
        moments = [Moment(h.recording, query.name, h.start_s, h.end_s, h.score) for h in hits]
        if out and is_export(outs["out"]):
            lasting = [replace(moment, video=sources.lasting(moment.video)) for moment in moments]
            export(outs["out"], lasting, [sources.lasting(video) for video in searched])
        hits = [replace(hit, recording=sources.lasting(hit.recording)) for hit in hits]
        if out and not is_export(outs["out"]):
            _write_hits(
                outs["out"], hits, Labeller(recipe, [query.name], flow_recipe=flow_recipe())
            )
        if cut_folder:
            write_cuts(cut_folder, moments, searched)
    return hits


def _write_hits(out: Path, hits: Sequence[Hit], untaught: Labeller) -> None:
    """`lowshot review` teaches the labeller, which has only the encoder and the hits' class."""
    record = Record("search", keep_labeller(untaught, out))
    rows = ([path_from(out, hit.recording), hit.start_s, hit.end_s, hit.score] for hit in hits)
    write_sheet(out, ["recording", "start_s", "end_s", "score"], rows)
    save_record(out, record)
