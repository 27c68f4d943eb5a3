import gzip
import json
import sys

import h5py
import numpy as np
import pytest

import lowshot
from clips import write_dataset
from lowshot import LowshotError
from lowshot.base.workers import run_worker
from lowshot.datasets.clips import Clip
from lowshot.encoders import word_vectors
from lowshot.encoders.catalog import FILES
from lowshot.encoders.text import open_text_encoder
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import TextParams
from lowshot.extraction.text import extract_text, text_rows
from shell import Workspace, run


def encode(name, *texts):
    return list(open_text_encoder(resolve(str(name), "text")).encode(texts))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vec", b"3 2\nkick 1 2\nBall 3.0 -4e0\nrare 5 6\n"),
        ("glove.txt", b"kick 1 2\nBall 3 -4\nrare 5 6\n"),
        (
            "a.gz",
            gzip.compress(
                b"3 2\n"
                + b"".join(
                    w + np.float32(v).tobytes()
                    for w, v in [(b"kick ", [1, 2]), (b"Ball ", [3, -4]), (b"rare ", [5, 6])]
                )
            ),
        ),
    ],
    ids=["text", "no header", "binary"],
)
def test_word_vector_formats_within_a_word_limit(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(word_vectors, "MAX_WORDS", 2)
    (tmp_path / name).write_bytes(content)
    known, beyond = encode(tmp_path / name, "Kick the ball", "rare")
    assert (known.vectors[0].tolist(), beyond) == ([2, -1], None)


def test_word2vec_by_name_and_a_class_with_no_known_word(host, cache, tmp_path):
    host.files[FILES["word2vec"].urls[0]] = gzip.compress(
        b"1 2\nrun " + np.float32([1, 2]).tobytes()
    )
    pinned, params = resolve("word2vec", "text"), TextParams(model="word2vec")
    extract_text([Clip("", "", "Run")], pinned, params, tmp_path / "a.h5")
    assert lowshot.load_features(tmp_path / "a.h5").features.tolist() == [[[1, 2]]]
    with pytest.raises(LowshotError, match="knows no word of 'power bocking'"):
        extract_text([Clip("", "", "power_bocking")], pinned, params, tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\x80\x04pickle", "pickle"), (b"2 3\na 1 2\n", "cannot read")]
)
def test_other_files_are_no_word_vectors(tmp_path, content, cause):
    (tmp_path / "a.model").write_bytes(content)
    with pytest.raises(LowshotError, match=cause):
        encode(tmp_path / "a.model", "a")


def test_tags_with_and_without_the_class_name():
    clips = [Clip("a", "a", "kick_ball", text="grass|kick_ball|ball")]
    bert = resolve("bert", "text")
    texts = {
        source: [
            row.text for row in text_rows(clips, TextParams(model="bert", source=source), bert)
        ]
        for source in ("names", "tags", "tags-without-name")
    }
    assert texts == {
        "names": ["kick ball"],
        "tags": ["kick ball", "grass, kick ball, ball"],
        "tags-without-name": ["kick ball", "grass, ball"],
    }


def test_a_workers_failure_is_one_message(tmp_path, monkeypatch):
    (script := tmp_path / "worker.py").write_text("import no_such_package")
    monkeypatch.setenv("OWN_PYTHON", sys.executable)
    with pytest.raises(
        LowshotError, match=r"^worker.py failed: ModuleNotFoundError.*\n.*set OWN_PYTHON"
    ):
        run_worker(script, {}, "OWN_PYTHON")


def test_elmo_matches_the_reference_outputs(real_data):
    folder = real_data / "elmo-fixture"
    # The reference ran three streams with the LSTM's state kept, so each one's first is from rest.
    sentences = [
        stream[0].split() for stream in json.loads((folder / "sentences.json").read_text())
    ]
    words = (folder / "vocab_test.txt").read_text().split()
    # The words come first, so that any state left from their batches would show.
    layers = open_text_encoder(resolve(str(folder), "text")).layers(
        [[w] for w in words] + sentences
    )
    for number, got in enumerate(layers[len(words) :]):
        with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as file:
            np.testing.assert_allclose(got[2], np.hstack(file["0"][:]).mean(0), atol=1e-5)
    with h5py.File(folder / "elmo_token_embeddings.hdf5") as file:
        plain = [n for n, word in enumerate(words) if word not in ("<S>", "</S>")]
        np.testing.assert_allclose(layers[plain, 0, :16], file["embedding"][:][plain], atol=1e-5)


def test_elmo_runs_as_a_stage_and_makes_a_semantic_split(
    real_data, host, cache, tmp_path, tiny_clip
):
    for url, name in zip(FILES["elmo"].urls, ("options.json", "lm_weights.hdf5"), strict=True):
        host.files[url] = (real_data / "elmo-fixture" / name).read_bytes()
    run("lowshot", "init", tmp_path / "work", "--videos", write_dataset(tmp_path / "videos", 9, 3))
    space = Workspace(tmp_path / "work", cache)
    space.use_tiny_models(tiny_clip, "elmo")
    space.set(
        split={"method": "semantic", "encoder": "elmo", "classes": [0, 1, 2]},
        text={"tiny": {"model": "elmo", "templates": "the {} one"}},
    )
    space.repro()
    text = lowshot.load_features(space.path / "artifacts/text/tiny.h5")
    assert (text.shape, set(text.runtime)) == ((9, 1, 32), {"allennlp"})
    assert "This split" in (space.path / "reports/tables/table-2.csv").read_text()
