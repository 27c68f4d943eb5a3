"""Small videos for tests."""

import colorsys

import av
import numpy as np

CLASSES = ["red", "orange", "yellow", "lime", "green", "cyan", "blue", "violet", "pink"]


def write_video(path, frames, codec="libx264", rate=25, pix_fmt="yuv420p", format=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = {"movflags": options.pop("movflags")} if "movflags" in options else {}
    with av.open(str(path.absolute()), "w", format, container_options=header) as container:
        stream = container.add_stream(codec, rate=rate, options={"threads": "1", **options})
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *frames[0].shape[:2], pix_fmt
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))
    return path


def numbered_frames(count):
    """Each frame shows its index in binary, as 16 vertical bars."""
    bits = (np.arange(count)[:, None] >> np.arange(16)) & 1
    return np.tile(np.repeat(255 * bits, 8, 1)[:, None, :, None], (1, 48, 1, 3)).astype(np.uint8)


def numbers_in(frames):
    """The indices that frames of 224 x 224 show."""
    return [sum(1 << b for b in range(16) if frame[102, 14 * b + 7, 1] > 128) for frame in frames]


def write_coloured(path, hue, seed):
    """A square that moves over a noisy ground of one hue."""
    rng = np.random.default_rng(seed)
    colour = 220 * np.array(colorsys.hsv_to_rgb(hue, 0.9, rng.uniform(0.9, 1)))
    ground = (colour + rng.normal(0, 8, (48, 64, 3))).clip(0, 255).astype(np.uint8)
    frames = np.repeat(ground[None], 20, 0)
    top = rng.integers(30)
    for number, frame in enumerate(frames):
        frame[top : top + 10, 2 * number : 2 * number + 10] = 255
    return write_video(path, frames, preset="ultrafast")


def write_dataset(folder, classes, clips, first=0):
    for number, name in enumerate(CLASSES[:classes]):
        for clip in range(first, first + clips):
            write_coloured(folder / name / f"{name}_{clip}.mp4", number / 9, [number, clip])
    return folder
