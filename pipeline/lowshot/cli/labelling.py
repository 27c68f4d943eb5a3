"""`lowshot label` and `lowshot find`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lowshot
from lowshot.base.console import say
from lowshot.cli.options import HeadOptions, parse_options

Out = Annotated[
    Path, Option(help="The CSV file to write, or .vtt for WebVTT, or .json for Label Studio.")
]
Cut = Annotated[
    Path | None, Option(metavar="DIR", help="Also write each event as a clip, in class folders.")
]
Examples = Annotated[
    list[Path] | None,
    Option(
        metavar="DIR",
        help="A subfolder of clips for each class, or a CSV list such as an earlier output. May be "
        "repeated; the last one decides a clip that is in several.",
    ),
]
Classes = Annotated[str | None, Option(help='Class names, as in "falling, walking".')]
Descriptions = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="A CSV file with the columns label and description, or hmdb51, ucf101 or kinetics100.",
    ),
]
Saved = Annotated[Path | None, Option(help="A file from --save, in place of examples and classes.")]
Html = Annotated[Path | None, Option(help="Also write a page with pictures.")]
Save = Annotated[Path | None, Option(help="Also write the labeller, to use it again.")]
Method = Annotated[
    str | None,
    Option(
        metavar="NAME|module:Class",
        help="Default: fusion. fusion-transductive also learns from the unlabelled clips.",
    ),
]
Flow = Annotated[bool, Option(help="Use optical flow beside appearance.")]
Encoder = Annotated[str | None, Option(help="As for `extract`. Default: siglip2.")]
Precision = Annotated[str, Option(help="fast, or exact for fp32.")]
Groups = Annotated[
    str | None, Option(help="A regular expression that finds the source in an example's name.")
]
Rate = Annotated[
    float | None, Option(help="Frames a second. Default: 1.5, or up to 6 for short examples.")
]
Region = Annotated[
    str | None,
    Option(
        metavar="LEFT,TOP,RIGHT,BOTTOM",
        help="Look only at this part of the picture, in shares: 0.5,0,1,1 is the right half.",
    ),
]
Engine = Annotated[str, Option(help="local, or ray for a cluster.")]


def _for_the_api(given: dict[str, Any]) -> dict[str, Any]:
    return given | {
        "examples": given["examples"] or None,
        "options": parse_options(given["options"]),
    }


def label(
    videos: Annotated[list[Path], Argument(help="Folders, CSV lists or videos.")],
    out: Out,
    examples: Examples = None,
    classes: Classes = None,
    descriptions: Descriptions = None,
    labeller: Saved = None,
    html: Html = None,
    save: Save = None,
    method: Method = None,
    options: HeadOptions = None,
    flow: Flow = True,
    encoder: Encoder = None,
    precision: Precision = "fast",
    false_rejections: Annotated[
        float, Option(help="The share of true clips that may be called none. 0 never answers none.")
    ] = 0.05,
    group_pattern: Groups = None,
    max_skipped: Annotated[float, Option(help="Fail above this share of unusable clips.")] = 0.05,
    all_frames: Annotated[
        bool, Option("--all-frames", help="Encode all 16 frames, even where fewer are enough.")
    ] = False,
) -> None:
    """Give each clip a class, from examples, class names or both."""
    rows = lowshot.label(**_for_the_api(locals()))
    none, review = sum(row.label == "none" for row in rows), sum(row.review for row in rows)
    say(f"Wrote {out}: {len(rows)} clips, {none} of no class, {review} to review.")


def find(
    video: Annotated[
        list[Path], Argument(metavar="VIDEOS...", help="Recordings, folders of them or CSV lists.")
    ],
    out: Out,
    examples: Examples = None,
    classes: Classes = None,
    descriptions: Descriptions = None,
    labeller: Saved = None,
    html: Html = None,
    save: Save = None,
    scores: Annotated[
        Path | None, Option(help="Also write each class's score over time, as CSV.")
    ] = None,
    cut: Cut = None,
    truth: Annotated[
        Path | None, Option(help="A list of the true events, to print precision and recall.")
    ] = None,
    method: Method = None,
    options: HeadOptions = None,
    flow: Flow = True,
    encoder: Encoder = None,
    precision: Precision = "fast",
    recall: Annotated[
        float | None,
        Option(
            help="The share of events like the examples to let through (default 0.95). More "
            "brings more false alarms."
        ),
    ] = None,
    false_rejections: Annotated[float | None, Option(help="The same as 1 less --recall.")] = None,
    group_pattern: Groups = None,
    rate: Rate = None,
    region: Region = None,
    all_frames: Annotated[
        bool, Option("--all-frames", help="Also encode the frames in which nothing has changed.")
    ] = False,
    engine: Engine = "local",
) -> None:
    """Find events with start and end in recordings."""
    rows = lowshot.find(**_for_the_api(locals()))
    say(f"Wrote {out}: {len(rows)} events, {sum(row.review for row in rows)} to review.")
