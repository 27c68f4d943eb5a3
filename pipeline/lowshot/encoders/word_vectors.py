"""fastText and word2vec: a text is the mean of its words' vectors."""

import mmap
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.errors import LowshotError, first_line
from lowshot.encoders.text import Encoded

Lookup = Callable[[str], np.ndarray | None]

# Files of plain vectors list the commonest words first. At 300 dimensions these take 600 MB.
MAX_WORDS = 500_000
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_WORDS_TO_SEE = 500_000  # A small corpus gets more passes.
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


def _read_plain(path: Path) -> Any:
    """The word2vec formats, binary or text, which fastText's .vec and GloVe's .txt share."""
    from gensim.models import KeyedVectors
    from smart_open import open as open_compressed

    with open_compressed(str(path), "rb") as file:
        header, second = file.readline(1 << 16), file.readline(1 << 16)
    has_header = bool(re.fullmatch(rb"\s*\d+ \d+\s*", header))
    return KeyedVectors.load_word2vec_format(
        str(path),
        binary=has_header and not re.fullmatch(rb"\S+( [-+.\deE]+)+\s*", second),
        no_header=not has_header,
        limit=MAX_WORDS,
        unicode_errors="replace",
    )


def _in_any_case(vectors: Any) -> Lookup:
    def get(word: str) -> np.ndarray | None:
        forms = (word, word.lower(), word.title())
        return next((vectors[form] for form in forms if form in vectors), None)

    return get


def read_vectors(path: Path) -> Lookup:
    with path.open("rb") as file:
        start = file.read(4)
    try:
        if start.startswith(b"\x80"):
            raise ValueError("it is a pickle, which could run code; use save_word2vec_format")
        return _FastText(path).get if start == _FASTTEXT_MAGIC else _in_any_case(_read_plain(path))
    except (ValueError, EOFError, TypeError, struct.error) as error:
        raise LowshotError(f"cannot read word vectors from {path}: {first_line(error)}.") from None


def train_cbow(sentences: Sequence[str]) -> Lookup:
    """As in the third paper's 4.1.2. One worker gives the same vectors on every run."""
    from gensim.models import Word2Vec

    corpus = [_WORD.findall(sentence.lower()) for sentence in sentences]
    passes = min(max(_WORDS_TO_SEE // max(sum(map(len, corpus)), 1), 5), 200)
    model = Word2Vec(corpus, vector_size=128, window=5, min_count=1, sg=0, workers=1, epochs=passes)
    return _in_any_case(model.wv)


class WordVectors:
    runtime = "gensim"

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded | None]:
        for text in texts:
            words = {match.end(): self.lookup(match[0]) for match in _WORD.finditer(text)}
            known = {end: vector for end, vector in words.items() if vector is not None}
            vectors = list(known.values())
            yield Encoded(np.stack([np.mean(vectors, 0), *vectors]), [0, *known]) if known else None
