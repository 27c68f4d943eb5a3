"""Opening a text encoder of any family."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from lowshot.encoders.catalog import FILES
from lowshot.encoders.weights import Weights, elmo_files, local_path


class TextRuntime(Protocol):
    runtime: str

    def encode(self, texts: Sequence[str]) -> Iterator[np.ndarray | None]:
        """A (1, dim) array for each text, in order; None if it knows none of the text's words."""
        ...


def open_text_encoder(weights: Weights) -> TextRuntime:
    from lowshot.base.web import fetch_cached

    if weights.family == "elmo":
        from lowshot.encoders.elmo import Elmo

        if weights.is_local:
            return Elmo(*elmo_files(local_path(weights)))
        return Elmo(*map(fetch_cached, FILES[weights.model].urls))
    if weights.family == "vectors":
        from lowshot.encoders.word_vectors import WordVectors

        return WordVectors(
            local_path(weights) if weights.is_local else fetch_cached(*FILES[weights.model].urls)
        )
    from lowshot.encoders.text_model import TextEncoder

    return TextEncoder(weights)
