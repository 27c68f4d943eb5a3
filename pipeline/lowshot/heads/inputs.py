"""The arrays that a head is given. They hold no clip's label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lowshot.heads.streams import Stream, concatenated


@dataclass(frozen=True)
class Wordings:
    """Every wording of every class: templates filled in, and descriptions."""

    tokens: np.ndarray  # (wordings, tokens, dim); the first token is the whole wording
    mask: np.ndarray  # (wordings, tokens); false for padding
    label: np.ndarray  # (wordings,)


@dataclass(frozen=True)
class Inputs:
    """Episodes index the clips and the classes of these arrays."""

    # Each stream by its name, as the head's `describe` left it. One array is one visual stream.
    clips: Mapping[str, Stream] | np.ndarray
    class_text: np.ndarray | None = None  # (classes, dim)
    clip_text: np.ndarray | None = None  # (clips, dim); to be read for support clips only
    wordings: Wordings | None = None
    views: list[np.ndarray] = field(default_factory=list)  # augmented `visual`, for training only
    group: np.ndarray | None = None  # (clips,) source groups; to be read for support clips only
    text_space: str = ""  # the model that encoded the texts

    @cached_property
    def streams(self) -> Mapping[str, Stream]:
        return self.clips if isinstance(self.clips, Mapping) else {"visual": Stream(self.clips)}

    def __len__(self) -> int:
        return len(next(iter(self.streams.values())).values)

    @cached_property
    def visual(self) -> np.ndarray:
        """(clips, ...): all streams as one array, for a head that does not tell them apart."""
        return concatenated(list(self.streams.values()))

    @property
    def aligned(self) -> Stream:
        """The stream that can be compared with `class_text`."""
        return next(s for s in self.streams.values() if s.text_space == self.text_space)

    @cached_property
    def missing(self) -> np.ndarray | None:
        """(clips,): those that are missing from every stream. None if there are none."""
        masks = [stream.missing for stream in self.streams.values() if stream.missing is not None]
        return np.all(masks, 0) if len(masks) == len(self.streams) else None

    def take(self, rows: np.ndarray) -> Inputs:
        return replace(
            self,
            clips={name: stream.take(rows) for name, stream in self.streams.items()},
            clip_text=None if self.clip_text is None else self.clip_text[rows],
            views=[view[rows] for view in self.views],
            group=None if self.group is None else self.group[rows],
        )
