"""Each recording's last judged windows, so that a rerun judges only the new recordings."""

import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_path, writable_cache_path
from lowshot.base.hashes import hash_content, hash_value
from lowshot.extraction.scanning import SCAN_VERSION
from lowshot.heads.registry import HEADS
from lowshot.labelling.events import Finder
from lowshot.labelling.judge import Verdicts
from lowshot.labelling.selection import Windows
from lowshot.labelling.windows import Track

_WORTH_KEEPING = 200  # windows
_LIBRARY = Path(__file__).parents[1]


def _fingerprint(finder: Finder) -> str | None:
    """All that decides a verdict, with the code. None where that is not all the library's own."""
    labeller = finder.labeller
    if labeller.method is not None and labeller.method not in HEADS:
        return None
    examples = vars(labeller.examples).values() if labeller.examples else ()
    arrays = [*examples, *(labeller.class_text or ()), labeller.background]
    packages = ("labelling", "heads", "evaluation")
    code = sorted(path for name in packages for path in (_LIBRARY / name).rglob("*.py"))
    return hash_value(
        [
            [zlib.crc32(np.ascontiguousarray(a).data) for a in arrays if a is not None],
            [labeller.recipe, labeller.classes, labeller.method, repr(labeller.options)],
            [str(finder.judge.limit), finder.judge.rejects, SCAN_VERSION],
            [hash_content(path) for path in code],
        ]
    )


class RememberedWindows:
    def __init__(self, finder: Finder) -> None:
        self._finder, self._fingerprint = finder, _fingerprint(finder)

    def __call__(self, track: Track) -> Windows | None:
        recording = track.recording
        span_s = [str(recording.start_s), str(recording.end_s)]
        name = f"{hash_value([str(recording.path.resolve()), span_s])[:32]}.safetensors"
        key = hash_value([self._fingerprint, recording.digests, asdict(track.scan)])
        with suppress(OSError, LowshotError):
            arrays, about = read_arrays(cache_path("windows", name))
            if about["key"] == key:
                verdicts = {k[9:]: arrays.pop(k) for k in list(arrays) if k.startswith("verdicts/")}
                return Windows(**arrays, verdicts=Verdicts(**verdicts))
        windows = self._finder.judged(track)
        if self._fingerprint and windows and len(windows.first) >= _WORTH_KEEPING:
            arrays = {k: getattr(windows, k) for k in ("stretch", "first", "stop", "margin")}
            arrays |= {f"verdicts/{k}": values for k, values in vars(windows.verdicts).items()}
            with suppress(OSError):
                write_arrays(writable_cache_path("windows", name), arrays, {"key": key})
        return windows
