"""Opening a text encoder of any family."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lowshot.encoders.catalog import FILES, Weights
from lowshot.encoders.weights import elmo_files, local_path


class Encoded(NamedTuple):
    """The whole text first, and then any of its tokens."""

    vectors: np.ndarray  # (1 + tokens, dim)
    ends: Sequence[int] = (0,)  # where each token ends in the text; 0 for the whole


class TextRuntime(Protocol):
    runtime: str

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded | None]:
        """In order; None for a text of which it knows no word."""
        ...


def open_text_encoder(weights: Weights, corpus: Sequence[str] = ()) -> TextRuntime:
    from lowshot.base.web import fetch_cached

    if weights.family == "elmo":
        from lowshot.encoders.elmo import Elmo

        if weights.is_local:
            return Elmo(*elmo_files(local_path(weights)))
        return Elmo(*map(fetch_cached, FILES[weights.model].urls))
    if weights.family in ("vectors", "cbow"):
        from lowshot.encoders.word_vectors import WordVectors, read_vectors, train_cbow

        if weights.family == "cbow":
            return WordVectors(train_cbow(corpus))
        path = local_path(weights) if weights.is_local else fetch_cached(*FILES[weights.model].urls)
        return WordVectors(read_vectors(path))
    from lowshot.encoders.text_model import TextEncoder

    return TextEncoder(weights)
