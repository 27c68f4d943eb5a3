"""The methods, by the name that params.yaml and `lowshot evaluate` use."""

from lowshot.base.errors import LowshotError, unknown
from lowshot.heads.alignment import BiMhm, Otam
from lowshot.heads.base import Head
from lowshot.heads.cada_vae import CadaVae, SsCadaVae
from lowshot.heads.class_names import ClassNames
from lowshot.heads.fusion import Fusion, FusionLearned, FusionVisual
from lowshot.heads.pose_statistics import PoseKernel, PoseTrees
from lowshot.heads.probe import CrossModalProbe
from lowshot.heads.prototypes import Prototypes
from lowshot.heads.resnext import ResNext
from lowshot.heads.tip_adapter import TipAdapter
from lowshot.heads.wti import MeanPooled, TokenWise, Wti

HEADS: dict[str, type[Head]] = {
    "prototypes": Prototypes,
    "text": ClassNames,
    "fusion": Fusion,
    "fusion-visual": FusionVisual,
    "fusion-learned": FusionLearned,
    "cada-vae": CadaVae,
    "ss-cada-vae": SsCadaVae,
    "wti": Wti,
    "token-wise": TokenWise,
    "mean-pooled": MeanPooled,
    "cross-modal-probe": CrossModalProbe,
    "tip-adapter": TipAdapter,
    "bi-mhm": BiMhm,
    "otam": Otam,
    "resnext": ResNext,
    "pose-kernel": PoseKernel,
    "pose-trees": PoseTrees,
}


def head_named(method: str) -> type[Head]:
    if method not in HEADS:
        raise LowshotError(unknown("method", method, HEADS))
    return HEADS[method]
