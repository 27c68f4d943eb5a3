"""A 3D body from joint angles. Metres; x is the body's left, y is up and z is its front."""

from dataclasses import dataclass

import numpy as np

from lowshot.pose.body25 import JOINTS

Limb = tuple[float, float, float]  # degrees: swung forward, spread outward, bent


@dataclass(frozen=True)
class Pose:
    right_arm: Limb = (0, 8, 10)
    left_arm: Limb = (0, 8, 10)
    right_leg: Limb = (0, 3, 0)
    left_leg: Limb = (0, 3, 0)
    lean: float = 0  # the torso, forward from the hips
    pitch: float = 0  # the whole body, forward
    turn: float = 0  # about the vertical
    forearms_up: bool = False  # elbows bend sideways, as in waving
    x: float = 0
    z: float = 0
    lift: float = 0  # of the lowest joint above the ground


def rotation(axis: int, degrees: float) -> np.ndarray:
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[i, i], matrix[i, j], matrix[j, i], matrix[j, j] = c, -s, s, c
    return matrix


def joints_of(pose: Pose, height: float) -> np.ndarray:
    """(25, 3) positions of a body that stands `height` tall."""
    at = {"mid_hip": np.zeros(3)}
    torso = rotation(0, pose.lean)
    at["neck"] = torso @ (0, 0.52, 0)
    at["nose"] = at["neck"] + torso @ (0, 0.16, 0.11)
    down = np.array([0.0, -1, 0])
    for side, out, arm, leg in (
        ("r", -1, pose.right_arm, pose.right_leg),
        ("l", 1, pose.left_arm, pose.left_leg),
    ):
        at[f"{side}_eye"] = at["neck"] + torso @ (0.04 * out, 0.2, 0.095)
        at[f"{side}_ear"] = at["neck"] + torso @ (0.1 * out, 0.18, 0)
        at[f"{side}_shoulder"] = at["neck"] + torso @ (0.19 * out, -0.02, 0)
        upper = torso @ rotation(0, -arm[0]) @ rotation(2, out * arm[1])
        lower = upper @ (rotation(2, out * arm[2]) if pose.forearms_up else rotation(0, -arm[2]))
        at[f"{side}_elbow"] = at[f"{side}_shoulder"] + 0.29 * upper @ down
        at[f"{side}_wrist"] = at[f"{side}_elbow"] + 0.27 * lower @ down

        at[f"{side}_hip"] = np.array([0.1 * out, 0, 0])
        thigh = rotation(0, -leg[0]) @ rotation(2, out * leg[1])
        shin = thigh @ rotation(0, leg[2])
        at[f"{side}_knee"] = at[f"{side}_hip"] + 0.44 * thigh @ down
        at[f"{side}_ankle"] = ankle = at[f"{side}_knee"] + 0.43 * shin @ down
        at[f"{side}_heel"] = ankle + shin @ (0, -0.05, -0.04)
        at[f"{side}_big_toe"] = ankle + shin @ (-0.02 * out, -0.05, 0.17)
        at[f"{side}_small_toe"] = ankle + shin @ (0.04 * out, -0.05, 0.14)

    whole = rotation(1, pose.turn) @ rotation(0, pose.pitch)
    points = np.array([at[name] for name in JOINTS]) @ whole.T * height / 1.75
    return points + np.array([pose.x, pose.lift + 0.04 - points[:, 1].min(), pose.z])
