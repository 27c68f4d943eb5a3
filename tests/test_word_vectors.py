"""Word vectors without gensim, which Python 3.14 lacks. Where it is installed, it is the check."""

import bz2
import sys

import numpy as np
import pytest

from lowshot import LowshotError
from lowshot.encoders import cbow
from lowshot.encoders.word_vectors import read_vectors, train_cbow

TWO = np.float32([1, 2]).tobytes()


@pytest.fixture
def no_gensim(monkeypatch):
    for name in ["gensim", *(name for name in sys.modules if name.startswith("gensim."))]:
        monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.parametrize(("count", "passes"), [(60, 40), (1500, 2)], ids=["small", "two batches"])
def test_numpy_trains_the_vectors_that_gensim_does(count, passes):
    pytest.importorskip("gensim")
    rng = np.random.default_rng(0)
    sentences = [[f"w{n % 300}" for n in rng.zipf(1.2, rng.integers(16))] for _ in range(count)]
    ours, theirs = (f(sentences, passes) for f in (cbow.train_with_numpy, cbow.train_with_gensim))
    assert list(ours) == list(theirs)
    assert np.abs(list(theirs.values())).max() > 0.05  # They start below 0.008.
    np.testing.assert_allclose(list(ours.values()), list(theirs.values()), atol=2e-4)


def test_without_gensim_words_of_one_topic_end_up_together(no_gensim):
    rng, topics = np.random.default_rng(0), [[f"{t}{n}" for n in range(30)] for t in "ab"]
    lookup = train_cbow([" ".join(rng.choice(topics[n % 2], 8)) for n in range(60)])
    vectors = np.array([lookup(word) for topic in topics for word in topic])
    vectors -= vectors.mean(0)
    assert (vectors[:30] @ vectors[:30].T).min() > (vectors[:30] @ vectors[30:].T).max()
    assert train_cbow(["?"])("a") is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.bin", b"2 2\nx " + TWO + "\n跑 ".encode() + TWO + b"\n"),
        ("a.vec", "\ufeff2 2\r\nx 1 2 \r\n跑 1 2 \r\n\r\n".encode()),
        ("a.txt", "\ufeff跑 1 2\n跑 3 4".encode()),
        ("a.txt.bz2", bz2.compress("跑 1 2\n".encode())),
    ],
    ids=["binary with line ends", "saved on Windows", "a repeated word", "compressed"],
)
def test_files_are_read_without_gensim(no_gensim, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_vectors(tmp_path / name)("跑").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", b"3 2\nx " + TWO, "ends after 1 words"),
        ("a.bin", b"2 2\nx " + TWO + b"y " + TWO[:4], "word 2 has 1 numbers, not 2"),
        ("a.txt", b"", "ends after 0 words"),
        ("a.txt", b"some plain prose\n", "could not convert"),
        ("a.gz", b"x 1 2\n", "Not a gzipped file"),
    ],
)
def test_a_cut_or_foreign_file_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LowshotError, match=f"cannot read word vectors.*{cause}"):
        read_vectors(tmp_path / name)
