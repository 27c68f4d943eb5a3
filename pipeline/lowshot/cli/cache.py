"""`lowshot cache`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Look after the per-clip cache. LOWSHOT_CACHE names its folder.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


@app.command()
def info() -> None:
    """Show what the cache holds."""
    from lowshot.base.files import cache_roots
    from lowshot.store.upkeep import holdings, size_of

    roots = cache_roots()
    for root in [roots[0], *filter(Path.exists, roots[1:])]:
        print(f"{root}: {_megabytes(size_of(root))}")
    for held in holdings():
        recipe = held.recipe
        what = f"{held.rows} texts"
        if "rate" in recipe:
            what = f"{held.rows * recipe['frames']} frames of recordings"
        elif recipe.get("kind") != "text":
            what = f"{held.rows} clips, {recipe.get('frames')} frames, "
            what += recipe.get("precision", "keypoints") + ", augmented" * ("view" in recipe)
        print(f"  {recipe.get('model')}: {what}, {_megabytes(held.bytes)} in {held.shards} shards")
    models = size_of(*(root / "models" for root in roots))
    print(f"  converted models: {_megabytes(models)}")


@app.command("import")
def import_(files: Annotated[list[Path], Argument(help="Feature files.")]) -> None:
    """Add the rows of feature files, so that their clips are not extracted again."""
    from lowshot.store.upkeep import import_file

    for path in files:
        print("{}: {} of {} rows were new.".format(path, *import_file(path)))


@app.command()
def prune(
    older_than: Annotated[
        float | None,
        Option(metavar="DAYS", min=0, help="Also delete features and models not added to since."),
    ] = None,
) -> None:
    """Delete damaged shards, repeated rows and leftovers, and merge small shards."""
    from lowshot.store import upkeep

    print(f"Freed {_megabytes(upkeep.prune(older_than))}.")
