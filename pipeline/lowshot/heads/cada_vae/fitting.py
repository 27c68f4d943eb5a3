"""Training the two VAEs on episodes: Eq. 11."""

import numpy as np
import torch
from torch import nn

from lowshot.heads.base import Labelled, Lesson
from lowshot.heads.cada_vae.gaussians import (
    Gaussian,
    class_distribution,
    kl_divergences,
    kl_to_prior,
    wasserstein,
)
from lowshot.heads.cada_vae.options import SsCadaOptions
from lowshot.heads.cada_vae.scoring import as_gaussian, make_scorer, network_input, texts_of
from lowshot.heads.cada_vae.start import fitted_scaling, linear_start
from lowshot.training.loop import descend, ramp, seeded, train, weights_of
from lowshot.training.params import Fitted, Weights

# With the balanced settings, every other term is a mean over dimensions, and L_SS counts this much.
_BALANCED_SS_WEIGHT = 10.0


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Vae(nn.Module):
    """One modality, with its base-class features. `fixed` holds the arrays that are not trained."""

    def __init__(
        self,
        base: np.ndarray,
        fixed: Weights,
        hidden: int | None,
        latent: int,
        *,
        learns_variance: bool = True,
    ) -> None:
        super().__init__()
        self.fixed, self.features = fixed, network_input(base, fixed)
        dim = self.features.shape[1]
        hidden = hidden or max(dim // 2, 1)
        self.encoder = _two_layers(dim, hidden, 2 * latent if learns_variance else latent)
        self.decoder = _two_layers(latent, hidden, dim)
        if "shortcut" in fixed:
            for parameter in self.encoder[-1].parameters():
                nn.init.zeros_(parameter)

    def encode(self, rows: torch.Tensor) -> Gaussian:
        """Each distinct row passes through the network once."""
        distinct, position = rows.unique(return_inverse=True)
        x = self.features[distinct]
        codes = as_gaussian(x, self.encoder(x), self.fixed)
        # index_select, unlike [], adds up its gradient in a fixed order.
        return Gaussian(*(part.index_select(0, position) for part in codes))


class CadaModel(nn.Module):
    def __init__(self, base: Labelled, options: SsCadaOptions, seed: int) -> None:
        super().__init__()
        self.options, self.balanced = options, options.settings == "balanced"
        visual, text = base.inputs.visual, texts_of(base.inputs)
        scaling, latent = options.chosen("scaling"), options.chosen("latent")
        if self.balanced:
            rows, labels = base.examples()
            texts = text[labels if base.inputs.clip_text is None else rows]
            fixed = linear_start(
                visual[rows], texts, labels, scaling=scaling, latent=latent, seed=seed
            )
            latent = fixed[0]["shortcut"].shape[1]
        else:
            fixed = fitted_scaling(visual, scaling), fitted_scaling(text, scaling)
        # What the sums over latent dimensions are divided by.
        self.dimensions = latent if self.balanced else 1
        with seeded(seed) as self.generator:
            self.visual = Vae(visual, fixed[0], options.visual_hidden, latent)
            # Variances that are learned from the base classes' texts mislead on new classes.
            self.text = Vae(
                text, fixed[1], options.text_hidden, latent, learns_variance=not self.balanced
            )

    def encoders(self) -> Weights:
        """A copy of all that scoring needs."""
        return {
            f"{modality}.{name}": array
            for modality, vae in (("visual", self.visual), ("text", self.text))
            for name, array in (vae.fixed | weights_of(vae)).items()
            if not name.startswith("decoder.")
        }

    def _errors(self, vae: Vae, rows: torch.Tensor, codes: list[torch.Tensor]) -> torch.Tensor:
        """The reconstruction error from each of the codes, in one pass of the decoder."""
        error = vae.decoder(torch.stack(codes)) - vae.features[rows]
        error = error.abs() if self.options.reconstruction == "l1" else error.square()
        return (error.mean(-1) if self.balanced else error.sum(-1)).mean(-1)

    def losses(
        self, clips: torch.Tensor, texts: torch.Tensor, shot: int, zero_shot: bool, progress: float
    ) -> dict[str, torch.Tensor]:
        """The weighted terms. `clips` is (way, shot + queries), and `texts` their text rows."""
        options = self.options
        alpha = options.alpha * ramp(progress, options.alpha_start, options.alpha_end)
        beta = options.beta * ramp(progress, options.beta_start, options.beta_end)

        way, clips, texts = len(clips), clips.flatten(), texts.flatten()
        visual, text = self.visual.encode(clips), self.text.encode(texts)
        z_visual, z_text = visual.sample(self.generator), text.sample(self.generator)
        used = 2 if alpha else 1
        errors = self._errors(self.visual, clips, [z_visual, z_text][:used])
        errors = errors + self._errors(self.text, texts, [z_text, z_visual][:used])
        prior = (kl_to_prior(visual) + kl_to_prior(text)).mean() / self.dimensions
        distance = wasserstein(visual, text).mean() / self.dimensions**0.5
        terms = {
            "vae": errors[0] + options.kl_weight * prior,
            "cross_alignment": alpha * errors[-1],
            "distribution_alignment": beta * distance,
        }
        if options.gamma:
            gamma = options.gamma * (_BALANCED_SS_WEIGHT if self.balanced else 1)
            terms["ss"] = gamma * self._ss(visual, text, way, shot, zero_shot)
        return terms

    def _ss(
        self, visual: Gaussian, text: Gaussian, way: int, shot: int, zero_shot: bool
    ) -> torch.Tensor:
        """Section 4.5: the cross-entropy of Eq. 9 on the episode's queries."""
        visual, text = (
            Gaussian(*(part.unflatten(0, (way, -1)) for part in g)) for g in (visual, text)
        )
        support = (text if zero_shot else visual).at(np.s_[:, : max(shot, 1)])
        variance = self.options.chosen("class_variance")
        classes = class_distribution(support, variance, pooled=self.balanced)
        query = Gaussian(*(part[:, shot:].flatten(0, 1) for part in visual))
        answers = torch.arange(way).repeat_interleave(len(query.mean) // way)
        logits = -kl_divergences(query, classes) / (self.options.temperature * self.dimensions)
        return nn.functional.cross_entropy(logits, answers)


def fit(lesson: Lesson, options: SsCadaOptions) -> Fitted:
    inputs, episodes = lesson.base.inputs, lesson.base.episodes
    count, way, shot = episodes.support.shape
    clips = torch.from_numpy(np.dstack([episodes.support, episodes.query.reshape(count, way, -1)]))
    texts = clips
    if inputs.clip_text is None:
        texts = torch.from_numpy(episodes.classes)[..., None].expand_as(clips)
        if lesson.zero_shot:  # A class has one text, so the support adds nothing.
            clips, texts, shot = clips[..., shot:], texts[..., shot:], 0

    model = CadaModel(lesson.base, options, lesson.seed)
    optimizer = torch.optim.Adam(model.parameters(), options.chosen("learning_rate"), fused=True)

    def step(episode: int, progress: float) -> dict[str, float]:
        terms = model.losses(clips[episode], texts[episode], shot, lesson.zero_shot, progress)
        return descend(optimizer, terms)

    def validate() -> float:
        held_out = lesson.validation
        return held_out.accuracy(
            make_scorer(held_out.inputs, model.encoders(), lesson.zero_shot, options)
        )

    epochs, steps = lesson.params.epochs, lesson.params.episodes_per_epoch
    return train(step, validate, model.encoders, epochs, steps, lesson.advance)
