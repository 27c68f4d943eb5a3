"""`lowshot evaluate`, `lowshot check-head` and `lowshot episodes`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lowshot
from lowshot.base.console import say
from lowshot.cli.options import HeadOptions, parse_options

_METHOD = "prototypes, fusion, text or another method of the manual, or module:Class for your own."


def use_workspace_heads() -> None:
    """In a workspace, heads come from its own copy of the code, as they do for its stages."""
    folders = (folder / "pipeline/lowshot" for folder in (Path.cwd(), *Path.cwd().parents))
    code = next((folder for folder in folders if (folder / "heads").is_dir()), None)
    if code is None or code.resolve() == Path(lowshot.__file__).parent.resolve():
        return
    if f'__version__ = "{lowshot.__version__}"' in (code / "__init__.py").read_text("utf-8"):
        from lowshot import heads

        heads.__path__.insert(0, str(code / "heads"))
    else:
        say(
            f"{code} is of another version of lowshot, so the installed heads are used. "
            "`lowshot init --update` refreshes it."
        )


def evaluate(
    features: Annotated[
        list[Path], Argument(help="Feature files. Several are streams of the same clips.")
    ],
    method: Annotated[str, Option(help=_METHOD)] = "prototypes",
    option: HeadOptions = None,
    way: Annotated[int, Option(help="Classes in each episode.")] = 5,
    shot: Annotated[int, Option(help="Examples per class; 0 is zero-shot.")] = 1,
    queries: Annotated[int, Option(help="Query clips per class.")] = 15,
    episodes: int = 3000,
    seed: int = 0,
    groups: Annotated[
        str, Option(help="disjoint, or ignore to let support and query share a source video.")
    ] = "disjoint",
    text_encoder: Annotated[
        str | None, Option(help="The model for class text, if the feature file does not name it.")
    ] = None,
    descriptions: Annotated[
        str | None,
        Option(help="A CSV file of label and description, or hmdb51, ucf101 or kinetics100."),
    ] = None,
    base_classes: Annotated[
        str | None, Option(metavar="A,B,...", help="Classes to train on, which are not tested.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a method on episodes from feature files."""
    result = lowshot.evaluate(
        features if features[1:] else features[0],
        method,
        options=parse_options(option),
        way=way,
        shot=shot,
        queries=queries,
        episodes=episodes,
        seed=seed,
        groups=groups,
        text_encoder=text_encoder,
        descriptions=descriptions,
        base_classes=[name.strip() for name in base_classes.split(",")] if base_classes else (),
    )
    if as_json:
        print(json.dumps(result.figures()))
    else:
        print(
            f"{method}, {way}-way {shot}-shot: {result.accuracy:.1f}% +- {result.ci95:.1f} over "
            f"source groups (+- {result.ci95_episodes:.1f} over {episodes} episodes)"
        )


def check_head(method: Annotated[str, Argument(help=_METHOD)], option: HeadOptions = None) -> None:
    """Try a head on made-up clips, and name what it does wrong."""
    lowshot.check_head(method, parse_options(option))
    say(f"{method} passes every check.")


def episodes(out: Annotated[Path, Option(help="The Parquet or CSV file to write.")]) -> None:
    """Export this workspace's test episodes by clip id, for another codebase to score."""
    from lowshot.evaluation.rivals import export_episodes

    say(f"Wrote {out}: {export_episodes(Path('artifacts/episodes.safetensors'), out)} episodes.")
