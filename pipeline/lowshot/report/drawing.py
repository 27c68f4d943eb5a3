"""What all figures share: their style, each method's colour, their fonts, and frames of clips."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure

from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.report.blocks import Picture
from lowshot.report.exports import file_name
from lowshot.report.rendering import Renderer
from lowshot.report.study import Study
from lowshot.video.sampling import Sample, sample_clip

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # A class may have a $ in its name.
}
_COLOURS = [
    mpl.colors.to_hex(mpl.colormaps[name](number))
    for name, numbers in (("tab10", range(10)), ("tab20b", (0, 4, 8, 12, 16, 2, 6, 10, 14, 18)))
    for number in numbers
]
MARKERS = "osD^vPX"
WIDTH = 5.6  # inches: a column of text, and still legible on a phone
NO_FRAMES = "The videos are not on this machine, so there are no frames."


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Font families that together can draw the text, and the characters that none can draw."""
    families, missing = [], set(text) - set("\n")

    def candidates() -> Iterator[str]:
        yield font_manager.findfont("DejaVu Sans")
        paths = sorted(font_manager.findSystemFonts())
        yield from sorted(paths, key=lambda path: ("Regular" not in path, "Sans" not in path))

    for path in candidates():
        with suppress(OSError, RuntimeError):  # Such as a font of bitmaps.
            font = font_manager.get_font(path)
            found = {character for character in missing if font.get_char_index(ord(character))}
            # "Last Resort" has every character, as a box.
            if found and "lastresort" not in font.family_name.lower().replace(" ", ""):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    return families, missing


class Painter:
    """Draws the figures of one study. Make them inside `with painter.styled()`."""

    def __init__(self, study: Study, earlier: Path) -> None:
        """`earlier` is the folder of the last report's figures."""
        self.renderer = Renderer(earlier)
        methods = [method for comparison in study.comparisons for method in comparison.methods]
        entries = dict.fromkeys(method.entry for method in methods)
        self.study, self.number = study, {entry: number for number, entry in enumerate(entries)}
        self.colours = {entry: _COLOURS[n % len(_COLOURS)] for entry, n in self.number.items()}
        texts = [method.name for method in methods] + [c.label + c.clip_id for c in study.clips]
        texts += [name for comparison in study.comparisons for name in comparison.classes]
        texts += [t for m in methods for e in m.about.get("explained", ()) for t in e["tokens"]]
        self.families, self._missing = _fonts_for("".join(["a", *texts]))
        self._replaced: dict[str, str] = {}
        self.clips = {clip.clip_id: clip for clip in study.clips}

    @contextmanager
    def styled(self) -> Iterator[None]:
        # Publishers ask for Type 42 fonts, but matplotlib embeds only TrueType fonts that way.
        kind = 42 if len(self.families) == 1 else 3
        with mpl.rc_context(_STYLE | {"font.family": self.families, "pdf.fonttype": kind}):
            yield

    def text(self, name: str, longest: int = 24) -> str:
        """A user's text for a figure. If no font has it, a number that the caption explains."""
        if self._missing.intersection(name):
            return self._replaced.setdefault(name, f"[{len(self._replaced) + 1}]")
        half = longest // 2
        return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"

    def marks(self, entry: str) -> dict[str, Any]:
        return {"color": self.colours[entry], "marker": MARKERS[self.number[entry] % len(MARKERS)]}

    def picture(self, slug: str, title: str, draw: partial[Figure], note: str = "") -> Picture:
        """`draw` must get all that it shows through its arguments."""
        png, pdf, inches = self.renderer.figure(file_name(slug), draw)
        if self._replaced:
            key = ", ".join(f"{number} {name}" for name, number in self._replaced.items())
            note = f"{note} No installed font can draw these names: {key}.".strip()
            self._replaced.clear()
        return Picture(slug, title, png, note, pdf, inches)

    def has_video(self, clip: Clip) -> bool:
        return bool(clip.path) and (self.study.root / clip.path).exists()

    def frames(self, clip: Clip, count: int, side: int = 160) -> Sample | None:
        """None where the video is not here, as in a workspace on features from elsewhere."""
        if self.has_video(clip):
            with suppress(LowshotError):
                span: dict[str, Any] = {"start_s": clip.start_s, "end_s": clip.end_s}
                return sample_clip(self.study.root / clip.path, count, side, shape="own", **span)
        return None
