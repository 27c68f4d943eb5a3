"""Writing the demo: MP4 files with tags, and exact keypoints in OpenPose's JSON form."""

import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np
from PIL import ImageDraw

from lowshot.base.console import progress
from lowshot.base.files import atomic, remove
from lowshot.base.threads import end_with_parent, worker_count
from lowshot.datasets.clips import Clip
from lowshot.datasets.demo.actions import ACTIONS
from lowshot.datasets.demo.body import joints_of
from lowshot.datasets.demo.canvas import HEIGHT, OVERSAMPLE, WIDTH, Camera, Canvas
from lowshot.datasets.demo.figures import add_person, add_prop, random_look
from lowshot.datasets.demo.scenes import SCENES, draw_scene

FRAMES, RATE = 32, 16


def _write_video(path: Path, frames: list[np.ndarray]) -> None:
    with atomic(path) as partial_path, av.open(str(partial_path), "w", "mp4") as container:
        # One thread gives the same bytes on every run.
        options = {"crf": "23", "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", rate=RATE, options=options)
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))


def _write_keypoints(folder: Path, frames: list[list[np.ndarray]]) -> None:
    with atomic(folder) as partial_folder:
        partial_folder.mkdir()
        for number, people in enumerate(frames):
            points = [np.c_[xy, np.ones(len(xy))].round(2).ravel().tolist() for xy in people]
            content = {"version": 1.3, "people": [{"pose_keypoints_2d": p} for p in points]}
            name = f"{folder.name}_{number:012d}_keypoints.json"
            (partial_folder / name).write_text(json.dumps(content), encoding="utf-8")


def _make_clip(folder: Path, seed: int, which: tuple[str, int]) -> Clip:
    label, number = which
    action = ACTIONS[label]
    rng = np.random.default_rng([seed, list(ACTIONS).index(label), number])
    side = rng.choice([-1, 1]) if action.poses(0, 0)[0].turn == 0 else -1
    camera = Camera(
        turn=side * rng.uniform(50, 115),
        tilt=rng.uniform(2, 16),
        distance=rng.uniform(3.7, 5.2),
        shift=rng.uniform(-0.35, 0.35),
    )
    scene = str(rng.choice(list(SCENES)))
    backdrop = draw_scene(scene, camera.horizon, rng)
    looks = [random_look(rng) for _ in range(3)]
    cycles, phase, delay = rng.uniform(1.6, 2.4), rng.uniform(0, 2 * np.pi), rng.uniform(-0.1, 0.1)
    light = rng.uniform(0.7, 1.0)

    frames, keypoints = [], []
    for t in (np.arange(FRAMES) / (FRAMES - 1) + delay).tolist():
        poses = action.poses(t, 2 * np.pi * cycles * t + phase)
        bodies = [joints_of(pose, look.height) for pose, look in zip(poses, looks, strict=False)]
        image, canvas = backdrop.copy(), Canvas(camera)
        for body, look in zip(bodies, looks, strict=False):
            shadow = camera.project(body * (1, 0, 1))[:, :2] * OVERSAMPLE
            box = (*(shadow.min(0) - (14, 4)), *(shadow.max(0) + np.array([14, 6])))
            ImageDraw.Draw(image, "RGBA").ellipse(box, (0, 0, 0, 55))
            add_person(canvas, body, look)
        add_prop(canvas, action.prop, t, poses[0], bodies[0], looks[-1].shirt)
        canvas.paint(image)
        frames.append((np.asarray(image.reduce(OVERSAMPLE)) * np.float32(light)).astype(np.uint8))
        keypoints.append([camera.project(body)[:, :2] for body in bodies])

    slug = label.replace(" ", "_")
    name = f"{slug}/{slug}_{number:03d}"
    _write_keypoints(folder / "keypoints" / name, keypoints)
    _write_video(folder / f"{name}.mp4", frames)
    tags = [label, *rng.choice(action.tags, 3, replace=False), scene, rng.choice(SCENES[scene][2])]
    return Clip(f"{name}.mp4", f"{name}.mp4", slug, text="|".join(rng.permutation(tags)))


def generate_demo(folder: Path, clips_per_class: int, seed: int) -> list[Clip]:
    """A clip depends only on the seed, its class and its number, and not on the demo's size."""
    wanted = [(label, number) for label in ACTIONS for number in range(clips_per_class)]
    clips = []
    with (
        ProcessPoolExecutor(min(worker_count(), 8), get_context("spawn"), end_with_parent) as pool,
        progress("Drawing the demo", len(wanted), "clips") as advance,
    ):
        for clip in pool.map(partial(_make_clip, folder.absolute(), seed), wanted):
            clips.append(clip)
            advance(1)
    for slug in {clip.label for clip in clips}:  # What a larger demo left.
        for path in folder.glob(f"{slug}/{slug}_[0-9][0-9][0-9].mp4"):
            if int(path.stem[-3:]) >= clips_per_class:
                remove(path)
                remove(folder / "keypoints" / slug / path.stem)
    return clips
