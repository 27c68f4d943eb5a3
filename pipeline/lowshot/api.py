"""The Python API. The commands are thin wrappers around these functions."""

from pathlib import Path
from typing import TYPE_CHECKING

from lowshot.base.errors import LowshotError
from lowshot.base.files import check_out
from lowshot.base.schema import Share, parse
from lowshot.store.feature_file import Features, load_features

if TYPE_CHECKING:
    from lowshot.evaluation.quick import Evaluation


def extract(
    videos: str | Path,
    encoder: str,
    out: str | Path,
    *,
    frames: int | None = None,
    precision: str = "fast",
    crop: str = "none",
    views: int = 0,
    engine: str = "local",
    group_pattern: str | None = None,
    max_skipped: float = 0.05,
) -> Features:
    """Write the features of a folder, a CSV list or one video to `out`, and open that file.

    Only clips that are not in the cache are encoded. Unusable videos are listed and left out;
    more than the share `max_skipped` of them raises `LowshotError`.
    """
    from lowshot.datasets.sources import read_source, root_of
    from lowshot.encoders.catalog import FILES
    from lowshot.encoders.weights import resolve
    from lowshot.extraction.params import PoseParams, VisualParams

    videos, out = Path(videos), Path(out)
    settings = {"model": str(encoder)} | ({} if frames is None else {"frames": frames})
    params = parse(
        VisualParams,
        settings | {"precision": precision, "crop": crop, "views": views, "engine": engine},
    )
    max_skipped = parse(Share, max_skipped, "max_skipped")
    check_out(out, (".h5", ".hdf5"))
    is_pose = params.model in FILES and FILES[params.model].modality == "pose"
    weights = resolve(params.model, "pose" if is_pose else "visual")
    clips, root = read_source(videos, group_pattern), root_of(videos)
    if is_pose and (views or engine != "local"):
        raise LowshotError("poses have no augmented views, and are extracted by the local engine.")
    if is_pose:
        from lowshot.extraction.pose import extract_pose

        extract_pose(clips, root, weights, parse(PoseParams, settings), out, max_skipped)
    else:
        from lowshot.extraction.visual import extract_features

        extract_features(clips, root, weights, params, out, max_skipped)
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
