"""The options of the two VAE heads."""

from typing import Any, Literal

from lowshot.base.schema import Count, Positive, Share, Weight
from lowshot.heads.base import HeadOptions

Settings = Literal["balanced", "paper"]
ClassVariance = Literal["average", "mean", "moments"]
Scaling = Literal["minmax", "standard", "none"]

# The defaults of the options that are None below. The paper's are those of its section 4.7.
_DEFAULTS: dict[Settings, dict[str, Any]] = {
    "balanced": {
        "learning_rate": 3e-5,
        "latent": 512,
        "class_variance": "average",
        "scaling": "none",
    },
    "paper": {"learning_rate": 1e-3, "latent": 64, "class_variance": "mean", "scaling": "minmax"},
}


class CadaOptions(HeadOptions):
    """Starts and ends are shares of the epochs. docs/ss-cada-vae.md explains each option."""

    settings: Settings = "balanced"
    alpha: Weight = 1.5
    alpha_start: Share = 0.2
    alpha_end: Share = 0.75
    beta: Weight = 3.0
    beta_start: Share = 0.1
    beta_end: Share = 0.3
    kl_weight: Weight = 0.25
    learning_rate: Positive | None = None
    latent: Count | None = None
    visual_hidden: Count | None = None  # half of the network's input size
    text_hidden: Count = 512
    reconstruction: Literal["l2", "l1"] = "l2"
    class_variance: ClassVariance | None = None
    scaling: Scaling | None = None

    def chosen(self, name: str, settings: Settings | None = None) -> Any:
        """An option's value if it is given, and otherwise its default under the settings."""
        return getattr(self, name) or _DEFAULTS[settings or self.settings][name]


class SsCadaOptions(CadaOptions):
    gamma: Weight = 1.0
    temperature: Positive = 1.0
