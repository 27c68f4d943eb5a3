"""Drawing the demo only when its folder does not hold that very drawing already."""

from dataclasses import replace
from pathlib import Path

from lowshot.base.hashes import hash_content, hash_value, remembered_hashes
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest, is_current, read_manifest
from lowshot.datasets.params import DownloadParams

_RECORD = ".drawn.parquet"


def _recipe(params: DownloadParams) -> str:
    """Only the code in this folder decides what is drawn."""
    code = [hash_content(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    return hash_value([params.per_class, params.seed, code])


def holds_demo(folder: Path, params: DownloadParams) -> bool:
    return is_current(folder / _RECORD, _recipe(params))


def holds_another_demo(folder: Path, params: DownloadParams) -> bool:
    return (folder / _RECORD).exists() and not holds_demo(folder, params)


def _hashes(folder: Path, clips: list[Clip]) -> list[str]:
    return list(remembered_hashes(folder, (clip.path for clip in clips)).values())


def demo_clips(folder: Path, params: DownloadParams) -> list[Clip]:
    record = folder / _RECORD
    if holds_demo(folder, params):
        clips = read_manifest(record).clips
        keypoints = (folder / "keypoints" / clip.path.removesuffix(".mp4") for clip in clips)
        if _hashes(folder, clips) == [c.sha256 for c in clips] and all(map(Path.exists, keypoints)):
            return clips
    from lowshot.datasets.demo.generate import generate_demo

    Manifest("demo", "unfinished").write(record)
    clips = generate_demo(folder, params.per_class, params.seed)
    clips = [replace(c, sha256=h) for c, h in zip(clips, _hashes(folder, clips), strict=True)]
    Manifest("demo", _recipe(params), clips).write(record)
    return clips
