"""The encoders that have a short name, each pinned to one revision of its weights."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

LOCAL = "sha256:"

Modality = Literal["visual", "text", "pose"]
# "joint" is a model with a visual and a text tower in one space; "plain" is any other network
# with a config.json; "motion" is the 3D ResNet.
Family = Literal[
    "plain", "joint", "detector", "motion", "flow", "pixels", "elmo", "vectors", "cbow", "pose"
]


class Window(TypedDict):
    """The frames that a video model reads together."""

    frames: int
    rate: float | None  # frames a second; None if they are spread over the whole clip


class Traits(TypedDict, total=False):
    """What a recipe must know of a model, so that it can be made without the model's files."""

    window: Window
    pretrained_on: list[str]
    timm_name: str  # where timm has several architectures for one set of weights
    # Whether the first release may have given other numbers, so that its rows cannot be used.
    visual_changed: bool
    text_changed: bool


@dataclass(frozen=True)
class PinnedModel:
    model: str  # a hub id; for local weights only their name
    revision: str  # a hub commit, or "sha256:..." of local weights
    family: Family = "plain"
    # Of a fine-tuned encoder: `classes`, the `base` model, and the towers that began `random`.
    tuning: dict[str, Any] | None = None
    # None if they have not been read yet. Use `weights.traits_of`.
    traits: Traits | None = field(default=None, compare=False)

    @property
    def is_local(self) -> bool:
        return self.revision.startswith(LOCAL)


@dataclass(frozen=True)
class Entry:
    repo: str
    revision: str
    modalities: tuple[Modality, ...]

    @property
    def family(self) -> Family:
        return "joint" if len(self.modalities) > 1 else "plain"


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
    "resnet18": Entry(
        "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", ("visual",)
    ),
    "bert": Entry(
        "google-bert/bert-base-uncased",
        "86b5e0934494bd15c9632b12f734a8a67f723594",
        ("text",),
    ),
}

# Models with both towers, pinned when a workspace first uses them.
ALIASES = {"clip-b16": "openai/clip-vit-base-patch16", "clip-b32": "openai/clip-vit-base-patch32"}
PERSON_FINDER = PinnedModel(
    "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", "detector"
)
PINNED_REVISIONS = {PERSON_FINDER.revision, *(entry.revision for entry in CATALOG.values())}
R3D_TRAITS: Traits = {
    "window": {"frames": 16, "rate": 15.0},
    "pretrained_on": ["kinetics"],
    "visual_changed": True,
}


@dataclass(frozen=True)
class Files:
    """An encoder that is no hub model: plain files at fixed addresses, or none."""

    family: Family
    revision: str
    urls: tuple[str, ...] = ()
    modality: Modality = "text"


_ELMO = "https://allennlp.s3.amazonaws.com/models/elmo/{0}/elmo_{0}".format(
    "2x4096_512_2048cnn_2xhighway"
)
_GENSIM = "https://github.com/RaRe-Technologies/gensim-data/releases/download"

FILES = {
    "r3d18": Files(
        "motion",
        "r3d_18-b3b3357e",
        ("https://download.pytorch.org/models/r3d_18-b3b3357e.pth",),
        "visual",
    ),
    "flow": Files("flow", "flow-1", modality="visual"),
    "pixels": Files("pixels", "pixels-112", modality="visual"),
    "blazepose": Files("pose", "blazepose-full-0.10.21", modality="pose"),
    "openpose": Files("pose", "openpose-body25-2", modality="pose"),
    "openpose-json": Files(
        "pose", "openpose-json", modality="pose"
    ),  # The clips are the keypoints.
    "cbow": Files("cbow", "cbow"),
    "elmo": Files("elmo", "elmo-original", (f"{_ELMO}_options.json", f"{_ELMO}_weights.hdf5")),
    "fasttext": Files(
        "vectors",
        "fasttext-cc.en.300",
        ("https://huggingface.co/facebook/fasttext-en-vectors/resolve/main/model.bin",),
    ),
    "word2vec": Files(
        "vectors",
        "word2vec-google-news-300",
        (f"{_GENSIM}/word2vec-google-news-300/word2vec-google-news-300.gz",),
    ),
}
