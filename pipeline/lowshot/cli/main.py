"""The commands. Each imports what it needs when it runs, so that `--help` starts at once."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lowshot
from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.base.program import clean_exit
from lowshot.cli import cache, compare, heads, labelling, review

app = typer.Typer(
    help="Classify videos from a few examples, or from class names alone.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Videos = Annotated[Path | None, Option(help="A folder of class folders, or a CSV list.")]
Features = Annotated[
    Path | None, Option(help="An .npz, HDF5 or Parquet file of features, in place of videos.")
]


def _data(videos: Path | None, features: Path | None) -> Path | None:
    from lowshot.store.foreign import SUFFIXES, names_features

    if videos and features:
        raise LowshotError(
            "give --videos or --features. To use both, start from the videos, and add an entry "
            f"such as `given: {{model: {features}}}` to `features` in params.yaml."
        )
    if features and not names_features(features):
        raise LowshotError(f"--features: {features} must end in one of {', '.join(SUFFIXES)}.")
    return videos or features


def _show_version(asked: bool) -> None:
    if asked:
        print(lowshot.__version__)
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if context.invoked_subcommand in ("evaluate", "check-head", "label", "find", "review"):
        heads.use_workspace_heads()


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")] = Path(),
    preset: Annotated[str | None, Option(help="Default: demo, or folder with --videos.")] = None,
    videos: Videos = None,
    features: Features = None,
    update: Annotated[
        bool, Option("--update", help="Refresh a workspace's code. Keeps params.yaml.")
    ] = False,
) -> None:
    """Make a workspace in which `dvc repro` runs."""
    from lowshot.workspace.setup import init_workspace

    init_workspace(folder, preset, _data(videos, features), update=update)


@app.command()
def preset(
    name: Annotated[
        str,
        Argument(
            help=(
                "demo, folder, abnormal, abnormal-3d, paper, wti, hmdb51, ucf101, kinetics100 or "
                "hvu-ld."
            )
        ),
    ],
    videos: Videos = None,
    features: Features = None,
) -> None:
    """Replace sections of this workspace's params.yaml with a preset's."""
    from lowshot.workspace.presets import apply_preset

    apply_preset(Path(), name, _data(videos, features))
    say("Next: dvc repro")


@app.command("videos")
def locate_videos(
    path: Annotated[Path | None, Argument(help="The folder or list on this machine.")] = None,
    download: Annotated[
        bool, Option("--download", help="Get the videos of a dataset that lowshot can download.")
    ] = False,
) -> None:
    """Show or set where this workspace's videos are on this machine."""
    from lowshot.workspace.videos import manage_videos

    print(manage_videos(path, download=download))


@app.command()
def extract(
    videos: Annotated[Path, Argument(help="A folder, a CSV list or one video.")],
    encoder: Annotated[
        str,
        Option(
            help=(
                "densenet201, vit, siglip2, dinov2, clip-b16, clip-b32, a timm or transformers "
                "id, or a folder. For motion: flow. For poses: blazepose, openpose or "
                "openpose-json."
            )
        ),
    ],
    out: Annotated[Path, Option(help="The HDF5 file to write.")],
    frames: Annotated[int | None, Option(help="Frames a clip: 16, or 32 for poses.")] = None,
    precision: Annotated[str, Option(help="fast, or exact for fp32.")] = "fast",
    crop: Annotated[str, Option(help="none resizes frames whole; center crops a square.")] = "none",
    views: Annotated[int, Option(help="RandAugment copies of each clip, for training.")] = 0,
    engine: Annotated[
        str, Option(help="local, or ray for the cluster at LOWSHOT_RAY_ADDRESS.")
    ] = "local",
    group_pattern: Annotated[
        str | None, Option(help="A regular expression that finds the source in a file's name.")
    ] = None,
    max_skipped: Annotated[float, Option(help="Fail above this share of unusable clips.")] = 0.05,
) -> None:
    """Write the features of videos to a file."""
    features = lowshot.extract(
        videos,
        encoder,
        out,
        frames=frames,
        precision=precision,
        crop=crop,
        views=views,
        engine=engine,
        group_pattern=group_pattern,
        max_skipped=max_skipped,
    )
    say("Wrote {}: {} clips x {} frames x {} values.".format(out, *features.shape))


app.command()(heads.evaluate)
app.command()(heads.check_head)
app.command()(heads.episodes)
app.command()(compare.compare)
app.command()(labelling.label)
app.command()(labelling.find)
app.command()(review.search)
app.command()(review.review)
app.add_typer(cache.app, name="cache")


def main() -> None:
    with clean_exit():
        app(prog_name="lowshot")
