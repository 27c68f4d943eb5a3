"""fastText and word2vec: a text is the mean of its words' vectors."""

import mmap
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lowshot.base.errors import LowshotError, first_line

# Files of plain vectors list the commonest words first. At 300 dimensions these take 600 MB.
MAX_WORDS = 500_000
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_WORD = re.compile(r"[^\W_]+")


class _FastText:
    """A Facebook .bin model, mapped and not loaded: gensim takes over 12 GB to load cc.en.300."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.data = data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.buckets, self.min_n, self.max_n = struct.unpack_from("<3i", data, 40)
        entries, self.words, _, _, pruned = struct.unpack_from("<3i2q", data, 64)
        self.rows, position = {}, 92
        for row in range(entries):
            end = data.find(b"\0", position)
            self.rows[data[position:end]] = row
            position = end + 10  # the zero, a count and a type
        quantized, count, dim = struct.unpack_from("<?2q", data, position + 8 * max(pruned, 0))
        if quantized or pruned > 0:
            raise ValueError("quantized (.ftz) models are not supported")
        self.matrix = np.frombuffer(data, "<f4", count * dim, position + 17).reshape(count, dim)

    def get(self, word: str) -> np.ndarray | None:
        from gensim.models.fasttext import ft_ngram_hashes

        hashes = ft_ngram_hashes(word, self.min_n, self.max_n, self.buckets) if self.buckets else []
        rows = [self.words + bucket for bucket in hashes]
        if self.rows.get(word.encode(), self.words) < self.words:
            rows.append(self.rows[word.encode()])
        return self.matrix[rows].mean(0) if rows else None


class _Plain:
    """The word2vec formats, binary or text, which fastText's .vec and GloVe's .txt share."""

    def __init__(self, path: Path) -> None:
        from gensim.models import KeyedVectors
        from smart_open import open as open_compressed

        with open_compressed(str(path), "rb") as file:
            header, second = file.readline(1 << 16), file.readline(1 << 16)
        has_header = bool(re.fullmatch(rb"\s*\d+ \d+\s*", header))
        self.vectors = KeyedVectors.load_word2vec_format(
            str(path),
            binary=has_header and not re.fullmatch(rb"\S+( [-+.\deE]+)+\s*", second),
            no_header=not has_header,
            limit=MAX_WORDS,
            unicode_errors="replace",
        )

    def get(self, word: str) -> np.ndarray | None:
        known = (form for form in (word, word.lower(), word.title()) if form in self.vectors)
        return next((self.vectors[form] for form in known), None)


class WordVectors:
    runtime = "gensim"

    def __init__(self, path: Path) -> None:
        self.name = path.name
        with path.open("rb") as file:
            start = file.read(4)
        try:
            if start.startswith(b"\x80"):
                raise ValueError("it is a pickle, which could run code; use save_word2vec_format")
            self.model = _FastText(path) if start == _FASTTEXT_MAGIC else _Plain(path)
        except (ValueError, EOFError, TypeError, struct.error) as error:
            raise LowshotError(
                f"cannot read word vectors from {path}: {first_line(error)}."
            ) from None

    def encode(self, texts: Sequence[str]) -> Iterator[np.ndarray | None]:
        """None for a text with no known word."""
        for text in texts:
            known = [v for v in map(self.model.get, _WORD.findall(text)) if v is not None]
            yield np.mean(known, 0)[None] if known else None
