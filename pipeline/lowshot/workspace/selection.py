"""Which clips a dataset consists of. Once chosen, they stay until its settings change."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lowshot.base.hashes import hash_value
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest, is_current
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public import hmdb51, kinetics, ucf101
from lowshot.encoders.weights import resolve
from lowshot.extraction.text import class_meanings
from lowshot.splits.hvu_ld import build_hvu_ld
from lowshot.splits.semantic import Meanings


def _build(params: DownloadParams) -> Manifest:
    def embed(clips: Sequence[Clip]) -> Meanings:
        return class_meanings(clips, resolve(params.encoder, "text"), params.embed, optional=True)

    builders = {
        "demo": lambda: Manifest("demo"),
        "hmdb51": lambda: hmdb51.select(params),
        "ucf101": lambda: ucf101.select(params),
        "kinetics": lambda: kinetics.select(params),
        "hvu-ld": lambda: build_hvu_ld(params, embed),
    }
    return builders[params.dataset]()


def select(params: DownloadParams, videos: str, out: Path) -> None:
    made_from = hash_value(params.model_dump(exclude_defaults=True))
    if not params.serves(videos):
        Manifest().write(out)
    elif not is_current(out, made_from):
        replace(_build(params), made_from=made_from).write(out)
