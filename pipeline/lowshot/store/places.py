"""Where the cache keeps the shards of a recipe."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from lowshot.base.files import cache_roots
from lowshot.base.hashes import hash_value

FEATURES = "features"


def recipe_key(recipe: dict[str, Any]) -> str:
    # The revision names the weights; a local folder's name is not part of them.
    return hash_value({key: value for key, value in recipe.items() if key != "model"})[:24]


def accepted_keys(recipe: dict[str, Any]) -> list[str]:
    """The recipe's own key comes first. `fast` is a tolerance, which exact rows meet too."""
    exact = recipe | {"precision": "exact"} if "precision" in recipe else recipe
    return list(dict.fromkeys(map(recipe_key, (recipe, exact))))


def shards_in(folder: Path) -> list[Path]:
    """Oldest first, so that every run prefers the same one of two rows for a clip."""
    with suppress(OSError):
        names = sorted(os.listdir(folder))
        return [folder / name for name in names if name.endswith(".h5") and name[0] != "."]
    return []


def shard_paths(recipe: dict[str, Any]) -> list[Path]:
    folders = (root / FEATURES / key for key in accepted_keys(recipe) for root in cache_roots())
    return [path for folder in folders for path in shards_in(folder)]
