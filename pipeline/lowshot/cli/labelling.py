"""`lowshot label` and `lowshot find`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lowshot
from lowshot.base.console import say

Out = Annotated[Path, Option(help="The CSV file to write.")]
Examples = Annotated[
    Path | None, Option(metavar="DIR", help="A subfolder of clips for each class, or a CSV list.")
]
Classes = Annotated[str | None, Option(help='Class names, as in "falling, walking".')]
Saved = Annotated[Path | None, Option(help="A file from --save, in place of examples and classes.")]
Html = Annotated[Path | None, Option(help="Also write a page with pictures.")]
Save = Annotated[Path | None, Option(help="Also write the labeller, to use it again.")]
Encoder = Annotated[str | None, Option(help="As for `extract`. Default: siglip2.")]
Precision = Annotated[str, Option(help="fast, or exact for fp32.")]
Rejections = Annotated[
    float, Option(help="The share of true footage that may be called none. 0 never answers none.")
]
Groups = Annotated[
    str | None, Option(help="A regular expression that finds the source in an example's name.")
]


def label(
    videos: Annotated[Path, Argument(help="A folder, a CSV list or one video.")],
    out: Out,
    examples: Examples = None,
    classes: Classes = None,
    labeller: Saved = None,
    html: Html = None,
    save: Save = None,
    encoder: Encoder = None,
    precision: Precision = "fast",
    false_rejections: Rejections = 0.05,
    group_pattern: Groups = None,
    max_skipped: Annotated[float, Option(help="Fail above this share of unusable clips.")] = 0.05,
) -> None:
    """Give each clip a class, from examples, class names or both."""
    rows = lowshot.label(**locals())
    none, review = sum(row.label == "none" for row in rows), sum(row.review for row in rows)
    say(f"Wrote {out}: {len(rows)} clips, {none} of no class, {review} to review.")


def find(
    video: Annotated[Path, Argument(help="One recording, of any length.")],
    out: Out,
    examples: Examples = None,
    classes: Classes = None,
    labeller: Saved = None,
    html: Html = None,
    save: Save = None,
    encoder: Encoder = None,
    precision: Precision = "fast",
    false_rejections: Rejections = 0.05,
    group_pattern: Groups = None,
    rate: Annotated[float, Option(help="Frames a second. Raise it for very short events.")] = 1.5,
) -> None:
    """Find events with start and end in a recording."""
    rows = lowshot.find(**locals())
    say(f"Wrote {out}: {len(rows)} events, {sum(row.review for row in rows)} to review.")
