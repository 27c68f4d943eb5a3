"""The methods, by the name that params.yaml and `lowshot evaluate` use."""

from lowshot.base.errors import LowshotError, unknown
from lowshot.heads.base import Head
from lowshot.heads.cada_vae import CadaVae, SsCadaVae
from lowshot.heads.class_names import ClassNames
from lowshot.heads.prototypes import Prototypes

HEADS: dict[str, type[Head]] = {
    "prototypes": Prototypes,
    "text": ClassNames,
    "cada-vae": CadaVae,
    "ss-cada-vae": SsCadaVae,
}


def head_named(method: str) -> type[Head]:
    if method not in HEADS:
        raise LowshotError(unknown("method", method, HEADS))
    return HEADS[method]
