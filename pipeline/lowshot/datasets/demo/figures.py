"""Drawing the demo's people and the things that they use."""

from dataclasses import dataclass

import numpy as np

from lowshot.datasets.demo.body import Pose
from lowshot.datasets.demo.canvas import Canvas, Colour, shade
from lowshot.pose.body25 import JOINT

_DARK, _STEEL = (35, 35, 40), (170, 172, 180)


@dataclass(frozen=True)
class Look:
    height: float
    skin: Colour
    hair: Colour
    shirt: Colour
    trousers: Colour


def random_look(rng: np.random.Generator) -> Look:
    return Look(
        height=rng.uniform(1.62, 1.88),
        skin=shade((235, 190, 155), rng.uniform(0.45, 1.05)),
        hair=shade((110, 75, 40), rng.uniform(0.2, 1.5)),
        shirt=tuple(rng.integers(30, 235, 3).tolist()),
        trousers=tuple(rng.integers(25, 115, 3).tolist()),
    )


def add_person(canvas: Canvas, joints: np.ndarray, look: Look) -> None:
    def at(*names: str) -> np.ndarray:
        return joints[[JOINT[name] for name in names]]

    canvas.add(
        at("r_shoulder", "l_shoulder", "l_hip", "r_hip") * 0.8
        + 0.2 * at("neck", "neck", "mid_hip", "mid_hip"),
        0.085,
        look.shirt,
        filled=True,
    )
    head = at("r_ear", "l_ear").mean(0)
    front, up = at("nose")[0] - head, head - at("neck")[0]
    canvas.add([at("neck")[0], head - 0.5 * up], 0.04, look.skin)
    canvas.add([head + 0.14 * up - 0.22 * front], 0.108, look.hair)
    canvas.add([head], 0.1, look.skin)
    canvas.add(at("nose"), 0.016, look.skin)
    for side in "rl":
        canvas.add(at(f"{side}_eye"), 0.01, _DARK)
        canvas.add(at(f"{side}_shoulder", f"{side}_elbow"), 0.05, look.shirt)
        canvas.add(at(f"{side}_elbow", f"{side}_wrist"), 0.04, look.skin)
        canvas.add(at(f"{side}_hip", f"{side}_knee", f"{side}_ankle"), 0.07, look.trousers)
        canvas.add(at(f"{side}_heel", f"{side}_big_toe"), 0.042, _DARK)


def add_prop(
    canvas: Canvas, prop: str, t: float, pose: Pose, joints: np.ndarray, colour: Colour
) -> None:
    if prop == "ball":
        flown = max(t - 0.48, 0)
        centre = np.array([-0.1, 0.13 + 3.2 * flown * (1 - flown), -0.1 + 3.5 * flown])
        canvas.add([centre], 0.13, (245, 245, 240))
        for offset in 0.09 * np.vstack([np.eye(3), -np.eye(3)]):
            canvas.add([centre + offset], 0.032, _DARK)
    elif prop == "chair":
        corners = [(-0.23, -0.22), (0.23, -0.22), (0.23, 0.24), (-0.23, 0.24)]
        canvas.add([(x, 0.42, z) for x, z in corners], 0.025, colour, filled=True)
        for x, z in corners:
            canvas.add([(x, 0, z), (x, 0.95 if z < 0 else 0.42, z)], 0.022, colour)
        back = [(-0.23, 0.7), (0.23, 0.7), (0.23, 0.95), (-0.23, 0.95)]
        canvas.add([(x, y, -0.22) for x, y in back], 0.02, colour, filled=True)
    elif prop == "barbell":
        right, left = joints[JOINT["r_wrist"]], joints[JOINT["l_wrist"]]
        middle, along = (left + right) / 2, (left - right) / np.linalg.norm(left - right)
        canvas.add([middle - 0.85 * along, middle + 0.85 * along], 0.018, _STEEL)
        for end in (-0.72, 0.72):
            canvas.add([middle + end * along], 0.17, _DARK)
    elif prop == "bicycle":
        turn = np.linspace(0, 2 * np.pi, 19)

        def side_view(*points: tuple[float, float]) -> list[tuple[float, float, float]]:
            return [(0, y, pose.z + z) for z, y in points]

        for hub in (-0.3, 0.8):
            rim = zip(hub + 0.34 * np.cos(turn), 0.35 + 0.34 * np.sin(turn), strict=True)
            canvas.add(side_view(*rim), 0.022, _DARK)
        rear, crank, saddle, stem = (-0.3, 0.35), (0.17, 0.32), (0.0, 0.9), (0.64, 0.9)
        canvas.add(side_view(saddle, rear, crank, saddle, stem, crank), 0.02, colour)
        canvas.add(side_view((0.8, 0.35), stem, (0.66, 1.08)), 0.02, colour)
