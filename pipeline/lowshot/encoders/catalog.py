"""The encoders that have a short name, each pinned to one revision of its weights."""

from dataclasses import dataclass
from typing import Literal

Modality = Literal["visual", "text"]
# "joint" is a model with a visual and a text tower in one space; "plain" is any other network.
Family = Literal["plain", "joint", "elmo", "vectors"]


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
    "bert": Entry(
        "google-bert/bert-base-uncased",
        "86b5e0934494bd15c9632b12f734a8a67f723594",
        ("text",),
    ),
}


@dataclass(frozen=True)
class Files:
    """A text encoder that is plain files at fixed addresses."""

    family: Family
    revision: str
    urls: tuple[str, ...]


_ELMO = "https://allennlp.s3.amazonaws.com/models/elmo/{0}/elmo_{0}".format(
    "2x4096_512_2048cnn_2xhighway"
)
_GENSIM = "https://github.com/RaRe-Technologies/gensim-data/releases/download"

FILES = {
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
