"""Where a stream's values are, in a file or in memory, before a head has described them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lowshot.evaluation.texts import Texts
from lowshot.heads.base import Head
from lowshot.heads.streams import Stream
from lowshot.pose.body25 import as_tracks
from lowshot.pose.descriptors import Descriptor, has_pose
from lowshot.store.feature_file import Features
from lowshot.store.joined_file import read_members

Recipe = dict[str, Any]
_BLOCK = 256  # clips


@dataclass(frozen=True)
class Source:
    recipe: Recipe
    # Rows of one file or array, and perhaps then of another. In an array, a missing clip is NaN.
    parts: Sequence[tuple[Features | np.ndarray, np.ndarray]]
    weight: float = 1.0
    descriptor: Descriptor | None = None
    columns: tuple[int | None, int | None] = (None, None)

    @property
    def shape(self) -> tuple[int, int]:
        """Of one clip: (frames, dim)."""
        _, frames, dim = self.parts[0][0].shape
        return frames, len(range(dim)[slice(*self.columns)])

    @property
    def views(self) -> int:
        return min(getattr(data, "views", 0) for data, _ in self.parts)

    def take(self, rows: np.ndarray) -> Source:
        ((data, all_rows),) = self.parts
        return replace(self, parts=[(data, all_rows[rows])])

    def _blocks(self, view: int) -> Iterator[np.ndarray]:
        for data, rows in self.parts:
            if isinstance(data, Features):
                yield from data.view(view).blocks(rows)
            else:
                yield from (data[rows[at : at + _BLOCK]] for at in range(0, len(rows), _BLOCK))

    def described(self, head: Head, view: int = 0) -> Stream:
        """Block by block, so that only what the head keeps of the clips is ever in memory."""
        kind, count = self.recipe.get("kind", "visual"), sum(len(rows) for _, rows in self.parts)
        space = self.recipe.get("revision", "")
        stream = Stream(np.empty(0), kind, None, space, self.weight, self.descriptor)
        values, missing, start = stream.values, np.zeros(count, bool), 0
        for stored in self._blocks(view):
            block = stored[..., slice(*self.columns)].astype(np.float32)
            span = slice(start, start + len(block))
            missing[span] = np.isnan(block[:, 0, 0])
            block[missing[span]] = 0
            if kind == "pose":
                missing[span] = ~has_pose(as_tracks(block))
            elif "version_1" in self.recipe:
                missing[span] = ~block.any((1, 2))
            kept = np.asarray(head.describe_stream(replace(stream, values=block)))
            if not start:
                values = np.empty((count, *kept.shape[1:]), kept.dtype)
            values[span], start = kept, span.stop
        values[missing] = 0
        return replace(stream, values=values, missing=missing if missing.any() else None)


def file_sources(file: Features, clip_ids: Sequence[str]) -> dict[str, Source]:
    """Each stream of a feature file, for these clips."""
    if file.kind != "joined":
        return {
            name: Source(
                m.file.recipe, [(m.file, m.file.rows_of(clip_ids))], m.weight, m.descriptor
            )
            for name, m in read_members(file).items()
        }
    first = file.recipe  # Version 1 stored joined streams as one array.
    while "streams" in first:
        first = first["streams"][0]
    recipe = first | {"kind": "visual", "trained_on": file.trained_on, "version_1": file.recipe}
    return {file.path.stem: Source(recipe, [(file, file.rows_of(clip_ids))])}


def parted_for_text(sources: Mapping[str, Source], texts: Texts | None) -> dict[str, Source]:
    """Version 1 did not record where the first of joined streams ends, but its text is as wide."""
    found = dict(sources)
    for name, source in sources.items():
        joined, revision = source.recipe.get("version_1"), source.recipe.get("revision")
        if joined and texts and revision == texts.recipe.get("revision"):
            found[name] = replace(source, columns=(None, texts.dim))
            rest = Source({"version_1": joined}, source.parts, joined["weight"])
            found[f"{name}, rest"] = replace(rest, columns=(texts.dim, None))
    return found
