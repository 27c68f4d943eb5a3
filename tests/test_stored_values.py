"""If a test here fails, the numbers have changed: raise the version, and store the new values."""

import numpy as np

import lowshot
from clips import write_video
from lowshot.encoders.recipe import TEXT_VERSION, VISUAL_VERSION
from lowshot.encoders.text_model import TextEncoder
from lowshot.encoders.weights import resolve
from lowshot.video import SAMPLER_VERSION

VISUAL = {(1, 1): [-0.326, -0.192, 1.332, 1.217, -0.190, -0.071, 0.755, 0.176]}
TEXT = {1: [0.2856, 0.8818, 0.0154, 0.5607, 1.1182, 1.0498]}


def test_visual_values(tiny_clip, tmp_path, cache):
    frames = (
        np.random.default_rng(0)
        .integers(0, 255, (9, 12, 16, 3), np.uint8)
        .repeat(8, 1)
        .repeat(8, 2)
    )
    video = write_video(tmp_path / "a.mkv", frames, "ffv1", pix_fmt="bgr0")
    got = lowshot.extract(video, tiny_clip, tmp_path / "a.h5", frames=2, precision="exact")
    np.testing.assert_allclose(
        got.features[0, :, :4].ravel(), VISUAL[SAMPLER_VERSION, VISUAL_VERSION], atol=0.01
    )


def test_text_values(tiny_bert, tiny_clip):
    encoders = [TextEncoder(resolve(str(folder), "text")) for folder in (tiny_bert, tiny_clip)]
    got = np.concatenate(
        [next(encoder.encode(["Kick a ball."])).vectors[0, :3] for encoder in encoders]
    )
    np.testing.assert_allclose(got, TEXT[TEXT_VERSION], atol=0.002)
