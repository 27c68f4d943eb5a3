"""Word vectors. The files in gensim/ were made by gensim 4.4, as an independent check."""

import bz2
from pathlib import Path

import numpy as np
import pytest

from lowshot import LowshotError
from lowshot.encoders import cbow
from lowshot.encoders.text import open_text_encoder
from lowshot.encoders.weights import resolve
from lowshot.encoders.word_vectors import read_vectors, train_cbow

GENSIM = Path(__file__).parent / "gensim"
TWO = np.float32([1, 2]).tobytes()


@pytest.mark.parametrize(("count", "passes"), [(60, 40), (1500, 2)], ids=["small", "two batches"])
def test_the_vectors_are_those_that_gensim_trains(count, passes):
    """Its Word2Vec with vector_size=128, min_count=1 and workers=1; every 16th value is kept."""
    stored = np.load(GENSIM / "cbow.npz")
    ours = cbow.train([text.split() for text in stored[f"text_{count}"].tolist()], passes)
    theirs = stored[f"vectors_{count}"]
    assert list(ours) == stored[f"words_{count}"].tolist()
    assert np.abs(theirs).max() > 0.05  # They start below 0.008.
    np.testing.assert_allclose(np.array(list(ours.values()))[:, ::16], theirs, atol=2e-4)


def test_a_fasttext_model_gives_gensims_vectors_also_for_unknown_words():
    stored = np.load(GENSIM / "fasttext.npz")
    words, expected = stored["words"].tolist(), stored["vectors"]
    encoder = open_text_encoder(resolve(str(GENSIM / "fasttext.bin"), "text"))
    got = [text.vectors[0] for text in encoder.encode([*words, f"{words[0]}, {words[-1]}"])]
    np.testing.assert_allclose(got, [*expected, expected[[0, -1]].mean(0)], atol=1e-6)


def test_words_of_one_topic_end_up_together():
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
def test_files_are_read_as_people_save_them(tmp_path, name, content):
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
