"""The Python API. The commands are thin wrappers around these functions."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Share, parse
from lowshot.store.feature_file import DamagedFileError, Features, load_features

if TYPE_CHECKING:
    from lowshot.evaluation.quick import Evaluation


def _check_out(out: Path) -> None:
    """Before the long run, and so that a slip of the hand cannot replace a video or a list."""
    if out.is_dir():
        raise LowshotError(f"{out} is a folder. Name a file, such as {out / 'features.h5'}.")
    if out.is_file() and out.stat().st_size and out.suffix.lower() not in (".h5", ".hdf5"):
        try:
            load_features(out)
        except DamagedFileError:
            raise LowshotError(
                f"{out} exists and is no feature file. Choose another name."
            ) from None
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise LowshotError(
            f"{out.parent} cannot be written to. Choose another place for {out.name}."
        )


def extract(
    videos: str | Path,
    encoder: str,
    out: str | Path,
    *,
    frames: int = 16,
    precision: str = "fast",
    crop: str = "none",
    group_pattern: str | None = None,
    max_skipped: float = 0.05,
) -> Features:
    """Write the features of a folder, a CSV list or one video to `out`, and open that file.

    Only clips that are not in the cache are encoded. Unusable videos are listed and left out;
    more than the share `max_skipped` of them raises `LowshotError`.
    """
    from lowshot.datasets.sources import read_source, root_of
    from lowshot.encoders.weights import resolve
    from lowshot.extraction.params import VisualParams
    from lowshot.extraction.visual import extract_features

    videos, out = Path(videos), Path(out)
    settings = {"model": str(encoder), "frames": frames, "precision": precision, "crop": crop}
    params = parse(VisualParams, settings)
    max_skipped = parse(Share, max_skipped, "max_skipped")
    _check_out(out)
    weights = resolve(params.model, "visual")
    clips = read_source(videos, group_pattern)
    extract_features(clips, root_of(videos), weights, params, out, max_skipped)
    return load_features(out)


def evaluate(
    features: str | Path | Features,
    method: str = "prototypes",
    *,
    way: int = 5,
    shot: int = 1,
    queries: int = 15,
    episodes: int = 3000,
    seed: int = 0,
    groups: str = "disjoint",
    text_encoder: str | None = None,
) -> "Evaluation":
    """Score a method that needs no training on episodes from all the classes of a feature file.

    `shot=0` is zero-shot. `groups="ignore"` lets support and query clips share a source video.
    """
    from lowshot.evaluation.quick import Request, evaluate_file

    sizes = {"way": way, "shot": shot, "queries": queries, "episodes": episodes}
    request = parse(Request, {"method": method, "seed": seed, "groups": groups, **sizes})
    opened = features if isinstance(features, Features) else load_features(features)
    return evaluate_file(opened, request, text_encoder)
