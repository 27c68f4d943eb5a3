"""What a text encoder gives for one text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Encoded(NamedTuple):
    """The whole text first, and then any of its tokens."""

    vectors: np.ndarray  # (1 + tokens, dim)
    ends: Sequence[int] = (0,)  # where each token ends in the text; 0 for the whole


def with_tokens(vectors: np.ndarray, ends: np.ndarray) -> Encoded:
    """From (1 + positions, dim), without padding and special tokens, which end at 0."""
    words = np.flatnonzero(ends > 0)
    return Encoded(vectors[[0, *words + 1]], [0, *ends[words]])
