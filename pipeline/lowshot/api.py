"""`lowshot.extract`: from videos to a feature file."""

from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.files import check_out
from lowshot.base.schema import Share, parse
from lowshot.store.feature_file import Features, load_features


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
    pinned = resolve(params.model, "pose" if is_pose else "visual")
    clips, root = read_source(videos, group_pattern), root_of(videos)
    if is_pose and (views or engine != "local"):
        raise LowshotError("poses have no augmented views, and are extracted by the local engine.")
    if is_pose:
        from lowshot.extraction.pose import extract_pose

        extract_pose(clips, root, pinned, parse(PoseParams, settings), out, max_skipped)
    else:
        from lowshot.extraction.visual import extract_features

        extract_features(clips, root, pinned, params, out, max_skipped)
    return load_features(out)
