"""Where training starts: the scaling of the features, and a linear model in closed form.

With the balanced settings, each encoder is this linear model plus a network whose output starts at
zero. A network that starts at random has to learn the features' geometry again from the base
classes, and keeps little of what tells new classes apart.
"""

import numpy as np

from lowshot.heads.cada_vae.options import Scaling
from lowshot.heads.similarity import unit
from lowshot.training.params import Weights

# Directions with less than this share of the largest variance are rounding errors.
_NEGLIGIBLE = 1e-6


def fitted_scaling(base: np.ndarray, scaling: Scaling) -> Weights:
    """The `offset` and `scale` of each feature, from the base classes."""
    if scaling == "minmax":
        offset, scale = base.min(0), np.ptp(base, axis=0)
    elif scaling == "standard":
        offset, scale = base.mean(0), base.std(0)
    else:
        offset, scale = np.zeros_like(base[0]), np.ones_like(base[0])
    # A feature that hardly varies in the base classes must not blow up in new ones.
    return {"offset": offset, "scale": np.maximum(scale, 0.1 * scale.mean() or 1.0)}


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean squares along the axes in which `rows` vary, largest first, and (dim, axes)."""
    wide = len(rows) < rows.shape[1]  # The smaller of the two products has the same eigenvalues.
    squares, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(squares > _NEGLIGIBLE * squares[-1])[::-1]
    squares, axes = squares[kept], axes[:, kept]
    return squares / len(rows), rows.T @ axes / np.sqrt(squares) if wide else axes


def _within_class_whitening(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(I + W / w)^(-1/2), where W is the covariance within classes and w its mean eigenvalue."""
    residuals = rows.copy()
    for label in np.unique(labels):
        residuals[labels == label] -= rows[labels == label].mean(0)
    variances, axes = _principal_axes(residuals)
    dim = rows.shape[1]
    factors = (1 + dim * variances / variances.sum()) ** -0.5
    return np.eye(dim) + axes * (factors - 1) @ axes.T


def _filled_up(axes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` axes. Few clips span few, so random ones stand for all the other directions."""
    dim, known = axes.shape
    if known >= count:
        return axes[:, :count]
    random = rng.normal(size=(dim, count - known))
    others = np.linalg.qr(random - axes @ (axes.T @ random))[0]
    # This factor keeps the expected length of a vector's part in the other directions.
    return np.hstack([axes, others * np.sqrt((dim - known) / (count - known))])


def linear_start(
    visual: np.ndarray,
    text: np.ndarray,
    labels: np.ndarray,
    *,
    scaling: Scaling,
    latent: int,
    seed: int,
) -> tuple[Weights, Weights]:
    """The fixed arrays of the visual and of the text encoder, from one row of each a base clip.

    A `projection` takes centred features to the network's input, and a `shortcut` takes that input
    to the latent space.
    """
    fixed, centred = [], []
    for rows in (visual.astype(float), text.astype(float)):
        mean, scale = rows.mean(0), fitted_scaling(rows, scaling)["scale"]
        fixed.append({"offset": mean, "scale": scale})
        centred.append((rows - mean) / scale)
    (visual, text), rng = centred, np.random.default_rng(seed)
    latent = min(latent, visual.shape[1])

    whitening = _within_class_whitening(visual, labels)
    to_visual = whitening @ _filled_up(_principal_axes(visual @ whitening)[1], latent, rng)
    text_axes = _principal_axes(text)[1][:, :latent]
    to_text = _filled_up(text_axes, max(text_axes.shape[1], 1), rng)

    # Ridge regression from a clip's text to its features. A class weighs as much as the penalty.
    inputs, targets = unit(text @ to_text), unit(visual @ to_visual)
    weighted = inputs.T / np.bincount(labels)[labels]
    ridge = np.linalg.solve(weighted @ inputs + np.eye(len(weighted)), weighted @ targets)

    fixed[0] |= {"projection": to_visual, "shortcut": np.eye(latent)}
    fixed[1] |= {"projection": to_text, "shortcut": ridge * np.sqrt(latent / len(ridge))}
    of_visual, of_text = ({k: v.astype(np.float32, "C") for k, v in part.items()} for part in fixed)
    return of_visual, of_text
