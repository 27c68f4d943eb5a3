"""A labeller: the examples' features, the classes' text, and the method that judges by them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lowshot.base.arrays import read_arrays, write_arrays
from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Key
from lowshot.heads.lookup import Method

NONE = "none"


@dataclass(frozen=True)
class Footage:
    """The features of some clips."""

    frames: np.ndarray  # (clips, frames, dim) float16, from the visual encoder
    flow: np.ndarray | None = None  # (clips, rows, dim) float16

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: np.ndarray | slice) -> Footage:
        return Footage(self.frames[rows], None if self.flow is None else self.flow[rows])


def joined(parts: Sequence[Footage]) -> Footage:
    if not parts:
        return Footage(np.zeros((0, 0, 0), np.float16))
    flows = [part.flow for part in parts if part.flow is not None]
    frames = np.concatenate([part.frames for part in parts])
    return Footage(frames, np.concatenate(flows) if flows else None)


@dataclass(frozen=True)
class Examples:
    frames: np.ndarray  # (examples, frames, dim) float16
    timestamps_s: np.ndarray  # (examples, frames)
    label: np.ndarray  # (examples,)
    group: np.ndarray  # (examples,), as numbers
    flow: np.ndarray | None = None

    @property
    def footage(self) -> Footage:
        return Footage(self.frames, self.flow)

    @property
    def length_s(self) -> np.ndarray:
        frames = self.timestamps_s.shape[1]
        return np.ptp(self.timestamps_s, axis=1) * frames / max(frames - 1, 1)


@dataclass(frozen=True)
class Labeller:
    recipe: dict[str, Any]  # of the visual features that it reads
    classes: list[str]  # those with examples first
    examples: Examples | None = None
    example_ids: list[str] = field(default_factory=list)
    thumbnails: list[bytes] = field(default_factory=list)  # a JPEG of each example
    class_text: list[np.ndarray] | None = None  # for each class, (wordings, dim)
    background: np.ndarray | None = None  # (names, dim): other actions, for untaught classes
    method: Method | None = None  # None is fusion, with class text if there is any.
    options: dict[str, Any] = field(default_factory=dict)
    flow_recipe: dict[str, Any] | None = None
    example_keys: list[Key] = field(default_factory=list)  # empty in files of the first release
    wordings: dict[str, list[str]] = field(default_factory=dict)

    @property
    def taught(self) -> int:
        """How many classes have examples."""
        return 0 if self.examples is None else int(self.examples.label.max()) + 1

    def _stored_method(self) -> tuple[str | None, dict[str, Any]]:
        if self.method is None or isinstance(self.method, str):
            return self.method, self.options
        if isinstance(self.method, type):
            return method_address(self.method), self.options
        return method_address(self.method), json.loads(self.method.options.model_dump_json())

    def save(self, path: str | Path) -> None:
        arrays = {
            f"examples/{name}": values
            for name, values in (vars(self.examples) if self.examples else {}).items()
        }
        arrays |= {
            f"thumbnails/{number}": np.frombuffer(jpeg, np.uint8)
            for number, jpeg in enumerate(self.thumbnails)
        }
        arrays |= {f"text/{number}": text for number, text in enumerate(self.class_text or ())}
        arrays["background"] = self.background
        method, options = self._stored_method()
        about = {
            name: getattr(self, name)
            for name in ("recipe", "classes", "example_ids", "example_keys", "flow_recipe")
        }
        write_arrays(
            Path(path),
            {name: values for name, values in arrays.items() if values is not None},
            about
            | {"kind": "labeller", "method": method, "options": options, "wordings": self.wordings},
        )


def method_address(method: Method) -> str:
    """What `--method` takes for it."""
    if isinstance(method, str):
        return method
    kind = method if isinstance(method, type) else type(method)
    return f"{kind.__module__}:{kind.__name__}"


def load_labeller(path: str | Path) -> Labeller:
    """Nothing is imported here. See `labelling.teaching.opened` for a method of one's own."""
    if not Path(path).is_file():
        raise LowshotError(f"there is no labeller file {path}.")
    arrays, about = read_arrays(Path(path), "Save the labeller again.")
    if about.get("kind") != "labeller":
        raise LowshotError(f"{path} is no labeller. Make one with --save.")
    examples = {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith("examples/")}
    text = None
    if "text/0" in arrays:
        text = [arrays[f"text/{number}"] for number in range(len(about["classes"]))]
    elif "class_text" in arrays:  # The first release kept one vector for each class.
        text = list(arrays["class_text"][:, None])
    return Labeller(
        about["recipe"],
        about["classes"],
        Examples(**examples) if examples else None,
        about["example_ids"],
        [arrays[f"thumbnails/{number}"].tobytes() for number in range(len(about["example_ids"]))],
        text,
        arrays.get("background"),
        about.get("method"),
        about.get("options", {}),
        about.get("flow_recipe"),
        [tuple(key) for key in about.get("example_keys", ())],
        about.get("wordings", {}),
    )
