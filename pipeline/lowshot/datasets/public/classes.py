"""The few-shot class splits of the literature, with each class's number of clips.

HMDB-51 and UCF-101 follow Zhang et al. 2020 (ARN), and Kinetics-100 Zhu and Yang 2018 (CMN).
"""

from functools import cache
from pathlib import Path

from lowshot.base.files import read_json


@cache
def standard_splits() -> dict[str, dict[str, dict[str, int]]]:
    """dataset -> meta-set -> class -> clips"""
    return read_json(Path(__file__).with_name("classes.json"))


def class_sizes(dataset: str) -> dict[str, int]:
    return {
        name: n for classes in standard_splits()[dataset].values() for name, n in classes.items()
    }
