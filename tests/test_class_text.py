"""Wordings of classes, tokens, and the options that add to visual features."""

import numpy as np
import pytest

import lowshot
from lowshot import LowshotError
from lowshot.base.schema import parse
from lowshot.datasets.clips import Clip
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import TextParams
from lowshot.extraction.text import class_texts, extract_text
from lowshot.store.joined_file import JoinParams, join_streams
from lowshot.video.augment import augmented


@pytest.fixture
def encode(tmp_path, cache):
    def go(labels, model, **settings):
        params = parse(TextParams, {"model": str(model), **settings})
        extract_text(
            [Clip("", "", name) for name in labels],
            resolve(params.model, "text"),
            params,
            tmp_path / "text.h5",
        )
        return lowshot.load_features(tmp_path / "text.h5")

    return go


def test_tokens_are_cached_with_a_mask_and_do_not_depend_on_other_texts(encode, tiny_clip, cache):
    text = encode(["Go", "KickBall"], tiny_clip, templates="names", tokens=6)
    assert (text.text.tolist(), text.shape) == (["go", "kick ball"], (2, 7, 32))
    assert text.mask.sum(1).tolist() == [3, 7]
    assert text.timestamps_s[1].tolist() == [0, 1, 2, 3, 4, 6, 7]
    together = text.features[0]
    assert not together[3:].any()
    np.testing.assert_allclose(
        encode(["go"], tiny_clip, templates="names", tokens=2).features[0], together[:3], atol=2e-3
    )


def test_class_texts_in_memory_equal_the_file(encode, tiny_clip):
    params = parse(TextParams, {"model": str(tiny_clip), "tokens": 6})
    texts = class_texts(["KickBall", "Go"], resolve(params.model, "text"), params)
    assert list(texts) == ["KickBall", "Go"]
    file = encode(["Go", "KickBall"], tiny_clip, tokens=6)
    for label, text in texts.items():
        rows = file.label == label
        assert text.wordings == file.text[rows].tolist()
        assert (text.tokens == file.features[rows]).all()
        assert (text.mask == file.mask[rows]).all()


def test_captions_take_the_ing_form_and_say_so_but_own_templates_keep_the_name(
    encode, tiny_clip, capsys
):
    text = encode(["catch", "archery"], tiny_clip)
    assert {"a photo of a person catching.", "a photo of a person doing archery."} < set(text.text)
    assert 'reads the class catch as "catching".' in capsys.readouterr().err
    assert encode(["catch"], tiny_clip, templates="try to {}").text.tolist() == ["try to catch"]
    assert "catching" not in capsys.readouterr().err
    assert encode(["catch"], tiny_clip, templates="I am {ing}").text.tolist() == ["I am catching"]


def test_descriptions_join_the_templates_and_every_class_needs_text(encode, tiny_clip, tmp_path):
    (path := tmp_path / "about.csv").write_text(
        "Classes\nLabel;Description\nkick ball;A foot, a ball\n\nGO;Walking\ngo;Leaving\n"
    )
    text = encode(["KickBall", "go"], tiny_clip, templates="so {}", descriptions=str(path))
    assert text.text.tolist() == ["so kick ball", "A foot, a ball", "so go", "Walking", "Leaving"]
    with pytest.raises(LowshotError, match="has no description of the classes run"):
        encode(["go", "run"], tiny_clip, descriptions=str(path))
    with pytest.raises(LowshotError, match="the class '--' has no text"):
        encode(["go", "--"], tiny_clip)
    with pytest.raises(LowshotError, match="Did you mean 'actions'"):
        encode(["go"], tiny_clip, templates="action")


def test_cbow_is_trained_on_the_sentences_and_a_corpus(encode, tmp_path):
    text = encode(["waving"], "cbow", templates=[], descriptions="demo", tokens=12)
    assert (text.shape, text.mask[0].sum()) == ((6, 13, 128), 9)
    before = text.features
    np.testing.assert_allclose(before[0, 0], before[0, 1:9].astype("f4").mean(0), atol=2e-3)
    (tmp_path / "corpus.txt").write_text("a hand waves\n" * 5)
    assert (
        encode(
            ["waving"],
            "cbow",
            templates=[],
            descriptions="demo",
            tokens=12,
            corpus=str(tmp_path / "corpus.txt"),
        ).features
        != before
    ).any()


def test_a_view_treats_all_frames_alike_and_depends_on_its_seed():
    frames = np.random.default_rng(0).integers(0, 200, (1, 32, 32, 3), np.uint8).repeat(3, 0)
    views = [augmented(frames, [seed]) for seed in (0, 0, 1, 2, 3)]
    assert all((view == view[0]).all() for view in views)
    assert (views[0] == views[1]).all()
    assert len({view.tobytes() for view in views}) == 4


def test_views_are_cached_and_travel_with_the_file(
    videos, tiny_clip, tmp_path, cache, monkeypatch, capsys
):
    plain = lowshot.extract(videos, tiny_clip, out := tmp_path / "a.h5", frames=2).features
    capsys.readouterr()
    file = lowshot.extract(videos, tiny_clip, out, frames=2, views=2)
    assert capsys.readouterr().err.count("extracted 12 clips") == 2
    assert (file.features == plain).all()
    assert len({file.view(number).features.tobytes() for number in range(3)}) == 3
    before = out.read_bytes()
    monkeypatch.setenv("LOWSHOT_CACHE", str(tmp_path / "other"))
    lowshot.extract(videos, tiny_clip, out, frames=2, views=2)
    assert capsys.readouterr().err.count("extracted 0 clips") == 3
    assert out.read_bytes() == before


def test_the_motion_stream_joins_the_frames(videos, tiny_clip, tmp_path, cache):
    import torch
    from torchvision.models.video import r3d_18

    torch.manual_seed(0)
    torch.save((model := r3d_18().eval()).state_dict(), tmp_path / "r3d_18.pth")
    video = videos / "red/red_0.mp4"
    motion = lowshot.extract(video, tmp_path / "r3d_18.pth", tmp_path / "motion.h5")
    pixels = (lowshot.sample_frames(video, 16, 112) / 255 - (0.43216, 0.394666, 0.37645)) / (
        0.22803,
        0.22145,
        0.216989,
    )
    model.fc = torch.nn.Identity()
    with torch.no_grad():
        expected = model(torch.from_numpy(pixels).float().permute(3, 0, 1, 2)[None])
    np.testing.assert_allclose(motion.features.astype("f4").mean(1), expected, rtol=5e-3, atol=1e-4)

    frames = lowshot.extract(video, tiny_clip, tmp_path / "frames.h5", frames=4)
    join_streams(frames, motion, JoinParams(first="", second="", weight=2), tmp_path / "both.h5")
    streams = lowshot.load_streams(tmp_path / "both.h5")
    assert (streams["frames"].features == frames.features).all()
    assert (streams["motion"].features == motion.features).all()
