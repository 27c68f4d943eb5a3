"""Opening a text encoder of any family."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from lowshot.encoders.catalog import CATALOG, FILES, PinnedModel
from lowshot.encoders.encoded import Encoded
from lowshot.encoders.weights import elmo_files, fetch, local_path


class TextRuntime(Protocol):
    runtime: str

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded | None]:
        """In order; None for a text of which it knows no word."""
        ...


def open_text_encoder(pinned: PinnedModel, corpus: Sequence[str] = ()) -> TextRuntime:
    if pinned.family == "elmo":
        from lowshot.base.web import fetch_cached
        from lowshot.encoders.elmo import Elmo

        if pinned.is_local:
            return Elmo(*elmo_files(local_path(pinned)))
        return Elmo(*map(fetch_cached, FILES[pinned.model].urls))
    if pinned.family in ("vectors", "cbow"):
        from lowshot.encoders.word_vectors import WordVectors, read_vectors, train_cbow

        if pinned.family == "cbow":
            return WordVectors(train_cbow(corpus))
        return WordVectors(read_vectors(fetch(pinned, "text")))
    if pinned.revision == CATALOG["siglip2"].revision:
        from lowshot.encoders.siglip_text import open_siglip_text

        if encoder := open_siglip_text(pinned):
            return encoder
    from lowshot.encoders.text_model import TextEncoder

    return TextEncoder(pinned)
