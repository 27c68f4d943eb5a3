"""`lowshot search` and `lowshot review`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lowshot
from lowshot.base.console import say
from lowshot.cli.labelling import Cut, Encoder, Engine, Out, Precision, Region


def search(
    videos: Annotated[list[Path], Argument(help="Recordings, folders of them or CSV lists.")],
    out: Out,
    text: Annotated[
        str | None, Option(metavar="SENTENCE", help='What to look for, as in "a person falls".')
    ] = None,
    like: Annotated[
        Path | None, Option(metavar="CLIP", help="A clip that shows what to look for.")
    ] = None,
    top: Annotated[int, Option(help="The most hits to write.")] = 50,
    cut: Cut = None,
    encoder: Encoder = None,
    precision: Precision = "fast",
    rate: Annotated[
        float | None, Option(help="Frames a second. Default: what the cache has, or else 1.5.")
    ] = None,
    region: Region = None,
    all_frames: Annotated[
        bool, Option("--all-frames", help="Also encode the frames in which nothing has changed.")
    ] = False,
    engine: Engine = "local",
) -> None:
    """Rank the moments in recordings by a sentence or by one clip."""
    hits = lowshot.search(**locals())
    say(f"Wrote {out}: {len(hits)} hits, with the best first.")


def review(
    result: Annotated[Path, Argument(help="A CSV file from label, find or search.")],
    out: Annotated[
        Path | None, Option(help="The CSV file for all rows. Default: NAME.reviewed.csv.")
    ] = None,
    save: Annotated[Path | None, Option(help="Also write the labeller as it learns.")] = None,
    classes: Annotated[str | None, Option(help='More classes, as in "falling, walking".')] = None,
    labeller: Annotated[
        Path | None, Option(help="A file from --save, in place of the one that made the result.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME|module:Class", help="Default: the labeller's.")
    ] = None,
    encoder: Annotated[str | None, Option(help="Where a local model is, if it has moved.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. 0 takes a free one.")] = 0,
) -> None:
    """Check a result on a local page, while the labeller learns from each decision."""
    from lowshot.labelling.review.serving import open_session, reviewing_alone, serve

    with reviewing_alone(result):
        session = open_session(
            result,
            out=out,
            save=save,
            classes=classes,
            labeller=labeller,
            method=method,
            encoder=encoder,
        )
        serve(session, port)
