"""Sampling frames beside decord, and `find` on long recordings."""

from pathlib import Path

import lowshot
from footage import in_full_hd, minutes_of, some_clips, spread
from lowshot.video.timeline import _read_timeline
from timing import best_of, print_table, timed


def sampling(videos: Path, work: Path) -> None:
    import decord

    def theirs(path: Path) -> None:
        video = decord.VideoReader(str(path), width=224, height=224)
        video.get_batch([int((i + 0.5) * len(video) / 16) for i in range(16)]).asnumpy()

    def ours(path: Path) -> None:
        _read_timeline.cache_clear()
        lowshot.sample_frames(path)

    rows = []
    inputs = {
        "The dataset's clips": some_clips(videos, 24),
        "1080p H.264": sorted(in_full_hd(videos, 12, work).glob("*/*")),
        "10 minutes of 240p H.264": [minutes_of(videos, 10, work)],
    }
    for name, paths in inputs.items():
        a, b = (
            best_of(3, lambda read=read, paths=paths: list(map(read, paths))) / len(paths)
            for read in (theirs, ours)
        )
        rows.append([name, f"{1000 * a:.0f} ms", f"{1000 * b:.0f} ms", f"{a / b:.1f}x"])
    print_table(["16 frames of one file", "decord", "`sample_frames`", "Ratio"], rows)


def find(videos: Path, work: Path) -> None:
    """The hour runs on a small encoder, which makes any growth in memory easier to see."""
    examples, rows = spread(videos, 12, work / "examples"), []
    for encoder, lengths in (("siglip2", [10]), ("resnet18", [10, 60])):
        teach = ["--examples", examples, "--encoder", encoder, "--out", work / "found.csv"]
        timed("lowshot", "label", examples, *teach)  # Converts the model, and caches the examples.
        for minutes in lengths:
            run = timed("lowshot", "find", minutes_of(videos, minutes, work), *teach)
            rows.append(
                [
                    f"{minutes} minutes",
                    encoder,
                    f"{60 * minutes / run.seconds:.1f}x",
                    f"{run.peak_gb:.2f} GB",
                ]
            )
    print_table(["`lowshot find`", "Encoder", "Faster than real time", "Peak memory"], rows)
