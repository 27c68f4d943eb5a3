"""Training the two VAEs on episodes: Eq. 11."""

import numpy as np
import torch
from torch import nn

from lowshot.heads.base import Lesson
from lowshot.heads.cada_vae.gaussians import (
    Gaussian,
    class_distribution,
    kl_divergences,
    kl_to_prior,
    wasserstein,
)
from lowshot.heads.cada_vae.options import SsCadaOptions
from lowshot.heads.cada_vae.scoring import as_gaussian, make_scorer, texts_of
from lowshot.training.loop import descend, ramp, seeded, train, weights_of
from lowshot.training.params import Fitted, Weights


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Vae(nn.Module):
    """One modality, with the scaling that was fitted to its base-class features."""

    offset: torch.Tensor
    scale: torch.Tensor

    def __init__(self, base: np.ndarray, hidden: int, options: SsCadaOptions) -> None:
        super().__init__()
        dim = base.shape[1]
        self.encoder = _two_layers(dim, hidden, 2 * options.latent)
        self.decoder = _two_layers(options.latent, hidden, dim)
        if options.scaling == "minmax":
            offset, scale = base.min(0), np.ptp(base, axis=0)
        elif options.scaling == "standard":
            offset, scale = base.mean(0), base.std(0)
        else:
            offset, scale = np.zeros(dim, np.float32), np.ones(dim, np.float32)
        # A feature that hardly varies in the base classes must not blow up in new ones.
        scale = np.maximum(scale, 0.1 * scale.mean() or 1.0)
        self.register_buffer("offset", torch.from_numpy(offset))
        self.register_buffer("scale", torch.from_numpy(scale))
        self.features = (torch.from_numpy(base) - self.offset) / self.scale


class CadaModel(nn.Module):
    def __init__(
        self,
        visual: np.ndarray,
        text: np.ndarray,
        options: SsCadaOptions,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.options, self.generator = options, generator
        self.visual = Vae(visual, options.visual_hidden or max(visual.shape[1] // 2, 1), options)
        self.text = Vae(text, options.text_hidden, options)

    def _errors(self, vae: Vae, target: torch.Tensor, codes: list[torch.Tensor]) -> torch.Tensor:
        """The reconstruction error from each of the codes, in one pass of the decoder."""
        error = vae.decoder(torch.stack(codes)) - target
        return (
            (error.abs() if self.options.reconstruction == "l1" else error.square())
            .sum(-1)
            .mean(-1)
        )

    def losses(
        self, clips: torch.Tensor, texts: torch.Tensor, shot: int, zero_shot: bool, progress: float
    ) -> dict[str, torch.Tensor]:
        """`clips` is (way, shot + queries) and `texts` gives each one's text row. Means a clip."""
        options = self.options
        alpha = options.alpha * ramp(progress, options.alpha_start, options.alpha_end)
        beta = options.beta * ramp(progress, options.beta_start, options.beta_end)

        x_visual, x_text = (
            self.visual.features[clips.flatten()],
            self.text.features[texts.flatten()],
        )
        visual = as_gaussian(self.visual.encoder(x_visual))
        distinct, of_clip = texts.flatten().unique(return_inverse=True)
        # index_select, unlike [], adds up its gradient in a fixed order.
        text = as_gaussian(self.text.encoder(self.text.features[distinct]).index_select(0, of_clip))

        z_visual, z_text = visual.sample(self.generator), text.sample(self.generator)
        used = 2 if alpha else 1
        errors = self._errors(self.visual, x_visual, [z_visual, z_text][:used])
        errors = errors + self._errors(self.text, x_text, [z_text, z_visual][:used])
        prior = (kl_to_prior(visual) + kl_to_prior(text)).mean()
        terms = {
            "vae": errors[0] + options.kl_weight * prior,
            "cross_alignment": alpha * errors[-1],
            "distribution_alignment": beta * wasserstein(visual, text).mean(),
        }
        if options.gamma:
            terms["ss"] = options.gamma * self._ss(visual, text, clips.shape[0], shot, zero_shot)
        return terms

    def _ss(
        self, visual: Gaussian, text: Gaussian, way: int, shot: int, zero_shot: bool
    ) -> torch.Tensor:
        """Section 4.5: the cross-entropy of Eq. 9 on the episode's queries."""
        visual, text = (
            Gaussian(*(part.unflatten(0, (way, -1)) for part in g)) for g in (visual, text)
        )
        support = (text if zero_shot else visual).at(np.s_[:, : max(shot, 1)])
        classes = class_distribution(support, self.options.class_variance)
        query = Gaussian(*(part[:, shot:].flatten(0, 1) for part in visual))
        answers = torch.arange(way).repeat_interleave(len(query.mean) // way)
        logits = -kl_divergences(query, classes) / self.options.temperature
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

    with seeded(lesson.seed) as generator:
        model = CadaModel(inputs.visual, texts_of(inputs), options, generator)
    optimizer = torch.optim.Adam(model.parameters(), options.learning_rate, fused=True)

    def step(episode: int, progress: float) -> dict[str, float]:
        terms = model.losses(clips[episode], texts[episode], shot, lesson.zero_shot, progress)
        return descend(optimizer, terms)

    def snapshot() -> Weights:
        return {name: w for name, w in weights_of(model).items() if ".decoder." not in name}

    def validate() -> float:
        held_out = lesson.validation
        live = {name: value.numpy() for name, value in model.state_dict().items()}
        scorer = make_scorer(held_out.inputs, live, lesson.zero_shot, options.class_variance)
        return held_out.accuracy(scorer)

    epochs, steps = lesson.params.epochs, lesson.params.episodes_per_epoch
    return train(step, validate, snapshot, epochs, steps, lesson.advance)
