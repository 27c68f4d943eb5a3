"""The text vectors of a general list of actions, for the encoder that we ship them for.

They show which directions of the encoder's space tell actions apart. The list is HVU's action
tags (Diba et al. 2020), and is the same for every task. benchmarks/vocabulary.py makes the file.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lowshot.heads.similarity import unit

FILE = Path(__file__).with_name("siglip2_actions.npz")
_DIRECTIONS = 160


@dataclass(frozen=True)
class Vocabulary:
    mean: np.ndarray  # (dim,): what the texts of all actions share
    actions: np.ndarray  # (actions, dim): unit vectors, without that mean
    distinct: np.ndarray  # the same, partly whitened, so that related actions differ more
    basis: np.ndarray  # (dim, directions): their principal axes, scaled by variance ** (1/4)


@cache
def vocabulary_of(text_space: str, dim: int) -> Vocabulary | None:
    with np.load(FILE) as file:
        if file["revision"] != text_space or file["vectors"].shape[1] != dim:
            return None
        vectors = unit(file["vectors"].astype(np.float32))
    centred = vectors - vectors.mean(0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    variances = variances.clip(0) / variances.mean()
    distinct = unit(centred @ (axes * (variances + 0.3) ** -0.25) @ axes.T)
    basis = (axes * variances**0.25)[:, -_DIRECTIONS:]
    return Vocabulary(vectors.mean(0), unit(centred), distinct, basis)
