"""`lowshot.label` and `lowshot.find`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.files import check_out
from lowshot.base.schema import Positive, Share, parse
from lowshot.datasets.sources import read_source, root_of
from lowshot.encoders.catalog import Weights
from lowshot.encoders.recipe import visual_recipe, weights_of
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import VisualParams
from lowshot.extraction.recording import Recording
from lowshot.labelling.clips import LabelledClip, label_clips
from lowshot.labelling.events import Event, find_events, judge_for_windows
from lowshot.labelling.judge import Judge
from lowshot.labelling.labeller import Labeller, load_labeller
from lowshot.labelling.results import Result, write_rows
from lowshot.labelling.teaching import teach

_Rate = Annotated[Share, Field(lt=0.5)]
Where = str | Path | None


def _check_outs(inputs: Sequence[object], **outs: Where) -> None:
    suffixes = {"out": (".csv",), "html": (".html", ".htm"), "save": (".safetensors", ".labeller")}
    taken = [Path(own).resolve() for own in inputs if isinstance(own, str | Path)]
    for name, out in outs.items():
        if out is not None:
            if Path(out).resolve() in taken:
                raise LowshotError(
                    f"--{name} names {out}, which this run also reads or writes. Choose another "
                    "name."
                )
            check_out(Path(out), suffixes[name])
            taken.append(Path(out).resolve())


def _labeller(
    examples: Where,
    classes: str | Sequence[str] | None,
    saved: Labeller | Where,
    encoder: Where,
    precision: str,
    group_pattern: str | None,
) -> tuple[Labeller, Weights]:
    if (saved is None) == (examples is None and classes is None):
        raise LowshotError("give --examples, --classes or both; or else a saved --labeller.")
    if saved is None:
        params = parse(VisualParams, {"model": str(encoder or "siglip2"), "precision": precision})
        weights = resolve(params.model, "visual")
        return teach(
            Path(examples) if examples else None, classes, weights, params, group_pattern
        ), weights
    labeller = saved if isinstance(saved, Labeller) else load_labeller(saved)
    own, recipe = weights_of(labeller.recipe), labeller.recipe
    assert own is not None
    weights = resolve(str(encoder), "visual") if encoder else own
    if weights.revision != own.revision:
        raise LowshotError(f"the labeller was made with {own.model}, not with {weights.model}.")
    now = visual_recipe(weights, recipe["frames"], recipe["crop"], recipe["precision"])
    if any(now[key] != recipe[key] for key in ("version", "sampler_version")):
        say("Warning: the labeller's features are from another release. Make it again if you can.")
    return labeller, weights


def label(
    videos: str | Path,
    *,
    examples: Where = None,
    classes: str | Sequence[str] | None = None,
    labeller: Labeller | Where = None,
    out: Where = None,
    html: Where = None,
    save: Where = None,
    encoder: Where = None,
    precision: str = "fast",
    false_rejections: float = 0.05,
    group_pattern: str | None = None,
    max_skipped: float = 0.05,
) -> Result[LabelledClip]:
    """Give each clip of a folder, a CSV list or one video a class, or "none".

    `examples` is a folder with a subfolder for each class, `classes` their names, and `labeller`
    one that was saved or returned before. `false_rejections` is the share of true clips that may
    be called "none". `out` is a CSV file, `html` a page and `save` a file for the labeller.
    """
    _check_outs([videos, examples, labeller], out=out, html=html, save=save)
    rejections, skipped = (
        parse(_Rate, false_rejections, "false_rejections"),
        parse(Share, max_skipped, "max_skipped"),
    )
    clips, root = read_source(Path(videos), None), root_of(Path(videos))
    taught, weights = _labeller(examples, classes, labeller, encoder, precision, group_pattern)
    judge = Judge(taught, rejections)
    say("\n".join(judge.notes()))
    result = Result(
        label_clips(judge, clips, root, weights, skipped), judge.trust, judge.notes(), taught
    )
    if html:
        from lowshot.labelling.page import write_clips_page

        write_clips_page(Path(html), Path(videos).absolute().name, result, clips, root)
    if save:
        taught.save(save)
    if out:
        write_rows(Path(out), LabelledClip, result.rows)
    return result


def find(
    video: str | Path,
    *,
    examples: Where = None,
    classes: str | Sequence[str] | None = None,
    labeller: Labeller | Where = None,
    out: Where = None,
    html: Where = None,
    save: Where = None,
    encoder: Where = None,
    precision: str = "fast",
    false_rejections: float = 0.05,
    group_pattern: str | None = None,
    rate: float = 1.5,
) -> Result[Event]:
    """Find the classes' events in one recording, from `rate` frames a second. See `label`."""
    _check_outs([video, examples, labeller], out=out, html=html, save=save)
    rejections, rate = (
        parse(_Rate, false_rejections, "false_rejections"),
        parse(Annotated[Positive, Field(le=60)], rate, "rate"),
    )
    recording = Recording(Path(video))
    taught, weights = _labeller(examples, classes, labeller, encoder, precision, group_pattern)
    if weights.family in ("motion", "pixels"):
        raise LowshotError(f"find needs an encoder of single frames, which {weights.model} is not.")
    judge = judge_for_windows(taught, rejections, rate)
    say("\n".join(judge.notes()))
    events = find_events(
        judge, recording.features(taught.recipe, weights, rate), rate, recording.length_s
    )
    result = Result(events, judge.trust, judge.notes(), taught)
    if html:
        from lowshot.labelling.page import write_events_page

        write_events_page(Path(html), Path(video), result, recording.length_s)
    if save:
        taught.save(save)
    if out:
        write_rows(Path(out), Event, events)
    return result
