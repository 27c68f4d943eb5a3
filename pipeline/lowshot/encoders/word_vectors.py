"""fastText and word2vec: a text is the mean of its words' vectors."""

import bz2
import gzip
import lzma
import mmap
import re
import struct
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lowshot.base.errors import LowshotError, first_line
from lowshot.encoders.cbow import train_vectors
from lowshot.encoders.encoded import Encoded

Lookup = Callable[[str], np.ndarray | None]

# Files of plain vectors list the commonest words first. At 300 dimensions these take 600 MB.
MAX_WORDS = 500_000
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORD = re.compile(r"[^\W_]+")


def _hash(piece: str) -> int:
    """FNV-1a as fastText computes it, with signed bytes."""
    value = 2166136261
    for byte in memoryview(piece.encode()).cast("b"):
        value = (value ^ byte) * 16777619 % 2**32
    return value


class _FastText:
    """A Facebook .bin model, mapped and not loaded: loading cc.en.300 takes over 12 GB."""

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
        marked = f"<{word}>"
        pieces = [
            marked[start : start + length]
            for length in range(max(self.min_n, 1), self.max_n + 1 if self.buckets else 0)
            for start in range(len(marked) - length + 1)
        ]
        rows = [self.words + _hash(p) % self.buckets for p in pieces if p not in ("<", ">")]
        if self.rows.get(word.encode(), self.words) < self.words:
            rows.append(self.rows[word.encode()])
        return self.matrix[rows].mean(0) if rows else None


def _binary_entries(file: BinaryIO, dim: int) -> Iterator[tuple[bytes, np.ndarray]]:
    while word := b"".join(takewhile(b" ".__ne__, iter(partial(file.read, 1), b""))).lstrip(b"\n"):
        yield word, np.frombuffer(file.read(4 * dim), "<f4")


def _text_entries(file: BinaryIO) -> Iterator[tuple[bytes, np.ndarray]]:
    for line in filter(None, map(bytes.rstrip, file)):
        word, *numbers = line.split(b" ")
        yield word, np.array(numbers, np.float32)


def _read_plain(path: Path) -> dict[str, np.ndarray]:
    """The word2vec formats, binary or text, which fastText's .vec and GloVe's .txt share."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        first, second = file.readline(1 << 16), file.readline(1 << 16)
        header = re.fullmatch(rb"\s*(\d+) (\d+)\s*", first.removeprefix(BOM_UTF8))
        count, dim = map(int, header.groups()) if header else (None, first.rstrip().count(b" "))
        file.seek(len(first) if header else len(first) - len(first.removeprefix(BOM_UTF8)))
        is_binary = header and not re.fullmatch(rb"\S+( [-+.\deE]+)+\s*", second)
        entries = _binary_entries(file, dim) if is_binary else _text_entries(file)
        vectors: dict[str, np.ndarray] = {}
        number = 0
        for number, (word, vector) in enumerate(islice(entries, MAX_WORDS), 1):
            if len(vector) != dim or not dim:
                raise ValueError(f"word {number} has {len(vector)} numbers, not {dim or 'some'}")
            vectors.setdefault(word.decode(errors="replace"), vector)
    if number < min(count or 1, MAX_WORDS):
        raise ValueError(f"it ends after {number} words")
    return vectors


def _in_any_case(vectors: Mapping[str, np.ndarray]) -> Lookup:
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
    except (ValueError, EOFError, OSError, struct.error, zlib.error, lzma.LZMAError) as error:
        raise LowshotError(f"cannot read word vectors from {path}: {first_line(error)}.") from None


def train_cbow(sentences: Sequence[str]) -> Lookup:
    """As in the third paper's 4.1.2."""
    return _in_any_case(train_vectors([_WORD.findall(text.lower()) for text in sentences]))


class WordVectors:
    runtime = "numpy"

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded | None]:
        for text in texts:
            words = {match.end(): self.lookup(match[0]) for match in _WORD.finditer(text)}
            known = {end: vector for end, vector in words.items() if vector is not None}
            vectors = list(known.values())
            yield Encoded(np.stack([np.mean(vectors, 0), *vectors]), [0, *known]) if known else None
