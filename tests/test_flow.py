"""The flow encoder, on scenes whose movements are known."""

import cv2
import numpy as np
import pytest

import lowshot
from lowshot.encoders.flow import DIM, GRID, flow_vectors, still_vector

SIDE = 224


def texture(seed, side):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(side, side)), (0, 0), 4)
    return (128 + 50 * noise / noise.std()).clip(0, 255)


def scene(step=(0, 0), pan=(0, 0), frames=4, side=56):
    """A square that moves by `step` (right, down) pixels a frame, filmed by a panning camera."""
    pictures = []
    for number in range(frames):
        world = texture(0, 2 * SIDE)
        left, top = 196 + number * np.array(step)
        world[top : top + side, left : left + side] = texture(1, side)
        left, top = 112 + number * np.array(pan)
        pictures.append(world[top : top + SIDE, left : left + SIDE])
    return np.repeat(np.array(pictures, np.uint8)[..., None], 3, -1)


def fields(frames):
    return flow_vectors(frames)[:, :-1].reshape(-1, GRID, GRID, 2)


def cosine(a, b):
    return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("pan", [(0, 0), (5, -3)])
def test_a_movement_is_measured_without_that_of_the_camera(pan):
    first = fields(scene((4, -6), pan))[0]
    np.testing.assert_allclose(first[7:9, 7:9].mean((0, 1)), [400 / SIDE, -600 / SIDE], rtol=0.2)
    assert np.abs(first[:3]).max() < 0.1


def test_a_dark_noisy_copy_moves_as_the_clip_does():
    frames = scene((0, 6))
    noise = np.random.default_rng(0).normal(0, 2, (*frames.shape[:3], 1))
    dark = (frames / 10 + noise).clip(0, 255).astype(np.uint8)
    assert cosine(fields(frames), fields(dark)) > 0.95


def test_a_small_thing_is_seen_and_a_change_of_light_is_not():
    small = np.abs(fields(scene((3, 0), side=14))).max()
    dimmed = (scene() * np.array([1, 0.8, 0.6, 0.4])[:, None, None, None]).astype(np.uint8)
    assert small > 20 * np.abs(fields(dimmed)).max()


@pytest.mark.parametrize("frames", [scene(), scene(frames=1), np.zeros((3, 8, 8, 3), np.uint8)])
def test_a_still_clip_has_vectors_that_can_be_stored(frames):
    vectors = flow_vectors(frames)
    assert vectors.astype(np.float16).any(1).all()
    np.testing.assert_array_equal(vectors, [still_vector()] * len(frames))


def test_flow_is_extracted_like_any_encoder(videos, cache, tmp_path):
    file = lowshot.extract(videos, "flow", tmp_path / "flow.h5")
    assert file.recipe["kind"] == "flow"
    assert file.features.shape == (12, 16, DIM)
    expected = flow_vectors(lowshot.sample_frames(videos / file.clip_id[5]))
    np.testing.assert_array_equal(file.features[5], expected.astype(np.float16))
