"""Named arrays with a JSON header, in safetensors files: episodes, trained heads and results."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from lowshot.base.errors import LowshotError, first_line
from lowshot.base.files import atomic
from lowshot.base.records import check_version

FORMAT_VERSION = 1


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].tobytes(), crc)
    return crc


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], about: Mapping[str, Any]) -> None:
    dense = {name: np.array(array, order="C", copy=None) for name, array in arrays.items()}
    header = {"format_version": FORMAT_VERSION, "crc32": _checksum(dense), **about}
    with atomic(path) as partial:
        partial.write_bytes(safetensors.numpy.save(dense, {"lowshot": json.dumps(header)}))


def read_arrays(
    path: Path, mend: str = "Delete it and run `dvc repro`."
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {})["lowshot"])
            check_version(path, about["format_version"], FORMAT_VERSION)
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if _checksum(arrays) != about["crc32"]:
            raise ValueError("wrong checksum")
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise LowshotError(f"{path} is damaged ({first_line(error)}). {mend}") from None
    return arrays, about
