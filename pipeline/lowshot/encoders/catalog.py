"""The encoders that have a short name, each pinned to one revision of its weights."""

from dataclasses import dataclass
from typing import Literal

Modality = Literal["visual", "text"]


@dataclass(frozen=True)
class Entry:
    repo: str
    revision: str
    modalities: tuple[Modality, ...]


CATALOG = {
    "densenet201": Entry(
        "timm/densenet201.tv_in1k",
        "8d2e0f14ef7363343a1a15d6535db01e161ab3a9",
        ("visual",),
    ),
    "vit": Entry(
        "google/vit-base-patch16-224",
        "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
        ("visual",),
    ),
    "siglip2": Entry(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        ("visual", "text"),
    ),
    "dinov2": Entry(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        ("visual",),
    ),
    "bert": Entry(
        "google-bert/bert-base-uncased",
        "86b5e0934494bd15c9632b12f734a8a67f723594",
        ("text",),
    ),
}
