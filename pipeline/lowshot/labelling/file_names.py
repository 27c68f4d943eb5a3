"""Names for files and folders from any text, which are valid on Linux, macOS and Windows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from lowshot.base.hashes import hash_value
from lowshot.base.sheets import clean

_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^[-. ]|[. ]$')
_DEVICE = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)
_MAX_BYTES = 100


def _safe(text: str) -> str:
    short = clean(text).encode(errors="replace")[:_MAX_BYTES].decode(errors="ignore")
    return "_" * bool(_DEVICE.match(short)) + (_FORBIDDEN.sub("_", short) or "_")


def safe_names(texts: Mapping[str, str]) -> dict[str, str]:
    """For each key, its text as a name. Names that would be the same get a hash of their key."""
    names = {key: _safe(text) for key, text in texts.items()}
    counts = Counter(name.casefold() for name in names.values())
    return {
        key: name if counts[name.casefold()] == 1 else f"{name}-{hash_value(key)[:6]}"
        for key, name in names.items()
    }


def safe_stems(videos: Iterable[str]) -> dict[str, str]:
    return safe_names({video: Path(video).stem for video in videos})
