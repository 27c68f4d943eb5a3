"""A labeller: the examples' features and the classes' text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.base.errors import LowshotError

NONE = "none"


@dataclass(frozen=True)
class Examples:
    frames: np.ndarray  # (examples, frames, dim) float16
    timestamps_s: np.ndarray  # (examples, frames)
    label: np.ndarray  # (examples,)
    group: np.ndarray  # (examples,), as numbers


@dataclass(frozen=True)
class Labeller:
    recipe: dict[str, Any]  # of the features that it reads
    classes: list[str]  # those with examples first
    examples: Examples | None
    example_ids: list[str]
    thumbnails: list[bytes]  # a JPEG of each example
    class_text: np.ndarray | None  # (classes, dim)
    background: np.ndarray | None  # (names, dim): other actions, for classes without examples

    @property
    def taught(self) -> int:
        """How many classes have examples."""
        return 0 if self.examples is None else int(self.examples.label.max()) + 1

    def save(self, path: str | Path) -> None:
        arrays = (
            {f"examples/{name}": own for name, own in vars(self.examples).items()}
            if self.examples
            else {}
        )
        arrays |= {
            f"thumbnails/{n}": np.frombuffer(jpeg, np.uint8)
            for n, jpeg in enumerate(self.thumbnails)
        }
        texts = {"class_text": self.class_text, "background": self.background}
        about = {
            "kind": "labeller",
            "recipe": self.recipe,
            "classes": self.classes,
            "example_ids": self.example_ids,
        }
        write_arrays(
            Path(path),
            arrays | {name: own for name, own in texts.items() if own is not None},
            about,
        )


def load_labeller(path: str | Path) -> Labeller:
    if not Path(path).is_file():
        raise LowshotError(f"there is no labeller file {path}.")
    arrays, about = read_arrays(Path(path), "Save the labeller again.")
    if about.get("kind") != "labeller":
        raise LowshotError(f"{path} is no labeller. Make one with --save.")
    examples = {
        key.partition("/")[2]: own for key, own in arrays.items() if key.startswith("examples/")
    }
    return Labeller(
        about["recipe"],
        about["classes"],
        Examples(**examples) if examples else None,
        about["example_ids"],
        [arrays[f"thumbnails/{number}"].tobytes() for number in range(len(about["example_ids"]))],
        arrays.get("class_text"),
        arrays.get("background"),
    )
