"""A file of several streams of the same clips.

The first stream is at the top, as in any feature file, and the others are the groups streams/1,
streams/2 and so on. The attribute `streams` gives each one's name and weight.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import h5py

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Positive, Section
from lowshot.pose.descriptors import Descriptor
from lowshot.store.feature_file import JOINED_VERSION, Features, load_features, load_group
from lowshot.store.new_file import new_hdf5


class JoinParams(Section):
    first: str
    second: str
    weight: Positive = 1.0  # the second's length, where the first's is 1
    descriptor: Descriptor | None = None


@dataclass(frozen=True)
class Member:
    file: Features
    weight: float = 1.0
    descriptor: Descriptor | None = None


def read_members(first: Features) -> dict[str, Member]:
    """The streams of any feature file, by name. A file of one stream lends it its own name."""
    with h5py.File(first.path, "r", locking=False) as file:
        listed = json.loads(file.attrs.get("streams", "{}"))
    return {
        name: Member(load_group(first.path, f"/streams/{number}") if number else first, **about)
        for number, (name, about) in enumerate(listed.items())
    } or {first.path.stem: Member(first)}


def load_streams(path: str | Path) -> dict[str, Features]:
    """Open each stream of a `joined` file."""
    return {name: member.file for name, member in read_members(load_features(path)).items()}


def _write(members: Mapping[str, Member], out: Path) -> None:
    with new_hdf5(out) as file:
        for number, member in enumerate(members.values()):
            group = file.create_group(f"streams/{number}") if number else file
            with h5py.File(member.file.path, "r", locking=False) as source:
                stream = source[member.file.within]
                group.attrs["recipe"] = stream.attrs["recipe"]
                group.attrs["format_version"] = JOINED_VERSION
                for name in sorted(set(stream) - {"streams"}):
                    stream.copy(name, group)
        file.attrs["streams"] = json.dumps(
            {name: {"weight": m.weight, "descriptor": m.descriptor} for name, m in members.items()}
        )


def join_streams(first: Features, second: Features, params: JoinParams, out: Path) -> None:
    if set(first.clip_id) != set(second.clip_id):
        raise LowshotError(f"{first.path} and {second.path} hold different clips. Run `dvc repro`.")
    sides = read_members(first), read_members(second)
    lengths = [math.hypot(*(member.weight for member in side.values())) for side in sides]
    members = {}
    for side, factor in zip(sides, (1, params.weight * lengths[0] / lengths[1]), strict=True):
        for name, member in side.items():
            members[name + "+" * (name in members)] = replace(
                member,
                weight=member.weight * factor,
                descriptor=member.descriptor or params.descriptor,
            )
    _write(members, out)
