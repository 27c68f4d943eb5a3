"""The demo's actions. Each gives its people's poses at a time `t` from 0 to 1 and a cycle `w`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import cos, pi, sin

from lowshot.datasets.demo.body import Pose


def _ramp(t: float, start: float, end: float) -> float:
    u = min(max((t - start) / (end - start), 0), 1)
    return u * u * (3 - 2 * u)


def _gait(w: float, stride: float, elbow: float) -> Pose:
    def leg(phase: float) -> tuple[float, float, float]:
        return stride * (sin(phase) + 0.2), 2, stride * (0.3 + 1.5 * max(cos(phase), 0))

    swing = 0.9 * stride * sin(w)
    return Pose((-swing, 8, elbow), (swing, 8, elbow), leg(w), leg(w + pi))


def _facing(first: Pose, second: Pose, gap: float, offset: float = 0) -> list[Pose]:
    return [replace(first, z=-gap / 2, x=offset), replace(second, z=gap / 2, x=-offset, turn=180)]


def _walking(t: float, w: float) -> list[Pose]:
    return [replace(_gait(w, 24, 15), z=1.6 * (t - 0.5))]


def _running(t: float, w: float) -> list[Pose]:
    lift = 0.1 * abs(sin(1.5 * w))
    return [replace(_gait(1.5 * w, 48, 90), lean=14, z=2.6 * (t - 0.5), lift=lift)]


def _waving(t: float, w: float) -> list[Pose]:
    up = _ramp(t, -0.1, 0.15)
    return [Pose(right_arm=(10, 110 * up, up * (55 + 30 * sin(2 * w))), forearms_up=True, turn=70)]


def _falling(t: float, w: float) -> list[Pose]:
    u = _ramp(t, 0.2, 0.75) ** 1.5
    flail = sin(pi * u)
    arms = (110 * flail + 30 * u, 40 * u, 25), (70 * flail, 60 * u + 8, 35)
    return [
        Pose(
            *arms,
            (55 * flail, 6, 30 * flail),
            (15 * flail, 6, 40 * flail),
            pitch=-88 * u,
            z=0.4 - 0.8 * u,
        )
    ]


def _lying(t: float, w: float) -> list[Pose]:
    u = _ramp(t, -0.3, 0.45)
    leg = (12 + 60 * (1 - u) + 2 * sin(w), 4, 25 + 70 * (1 - u))
    return [Pose((0, 12, 20), (5, 15, 40), leg, leg, lean=65 * (1 - u), pitch=-90)]


def _fighting(t: float, w: float) -> list[Pose]:
    def boxer(phase: float) -> Pose:
        right, left = max(sin(phase), 0), max(-sin(phase), 0)
        arms = [(40 + 55 * hit, 5, 115 - 110 * hit) for hit in (right, left)]
        return Pose(arms[0], arms[1], (-15, 8, 15), (28, 8, 25), lean=6 + 10 * right)

    return _facing(boxer(1.5 * w), boxer(1.5 * w + 2), 1.15 + 0.12 * sin(w))


def _shaking_hands(t: float, w: float) -> list[Pose]:
    u = _ramp(t, -0.1, 0.25)
    pose = Pose(right_arm=(32 * u, -24 * u, u * (45 + 9 * sin(2.5 * w))), lean=5 * u)
    return _facing(pose, pose, 1.3 - 0.42 * u)


def _hugging(t: float, w: float) -> list[Pose]:
    u = _ramp(t, -0.1, 0.45)
    arm = (45 + 30 * u, 35 - 42 * u, 15 + 15 * u)
    pose = Pose(arm, arm, (10 * (1 - u) * sin(w), 3, 5), lean=7 * u + 2 * sin(w))
    return _facing(pose, pose, 1.1 - 0.8 * u, 0.06)


def _jumping_jacks(t: float, w: float) -> list[Pose]:
    u = (1 - cos(w)) / 2
    arm, leg = (0, 12 + 150 * u, 10), (0, 3 + 22 * u, 4)
    return [Pose(arm, arm, leg, leg, turn=70, lift=0.12 * abs(sin(w)))]


def _squatting(t: float, w: float) -> list[Pose]:
    u = (1 - cos(0.8 * w)) / 2
    arm, leg = (60 + 60 * u, 5, 5), (95 * u, 10, 115 * u)
    return [Pose(arm, arm, leg, leg, lean=32 * u, z=-0.25 * u)]


def _push_ups(t: float, w: float) -> list[Pose]:
    u = (1 - cos(w)) / 2
    arm = (72 - 62 * u, 12, 100 * u)
    return [Pose(arm, arm, pitch=73 + 10 * u)]


def _kicking(t: float, w: float) -> list[Pose]:
    back, forth = _ramp(t, 0.1, 0.4), _ramp(t, 0.4, 0.55) - 0.5 * _ramp(t, 0.7, 1)
    leg = (-35 * back + 110 * forth, 4, max(75 * back - 90 * forth, 5))
    return [Pose((-20, 35, 20), (45 * back, 40, 25), leg, (5, 3, 12), lean=-12 * forth, z=-0.5)]


def _sitting(t: float, w: float) -> list[Pose]:
    u = _ramp(t, -0.15, 0.45)
    arm, leg = (22 * u, 6, 45 * u), (88 * u, 6, 88 * u)
    return [Pose(arm, arm, leg, leg, lean=28 * sin(pi * u), z=0.42 * (1 - u))]


def _lifting(t: float, w: float) -> list[Pose]:
    u = (1 - cos(0.8 * w)) / 2
    arm, leg = (12, 60 + 90 * u, 115 - 100 * u), (14 * (1 - u), 10, 26 * (1 - u))
    return [Pose(arm, arm, leg, leg, forearms_up=True, turn=65)]


def _cycling(t: float, w: float) -> list[Pose]:
    legs = [(52 + 20 * sin(p), 5, 72 + 32 * sin(p + 0.7)) for p in (1.3 * w, 1.3 * w + pi)]
    arm = (85, 6, 12)
    return [Pose(arm, arm, legs[0], legs[1], lean=32, z=1.8 * (t - 0.5), lift=0.22)]


@dataclass(frozen=True)
class Action:
    poses: Callable[[float, float], list[Pose]]
    tags: tuple[str, ...]
    prop: str = ""


ACTIONS = {
    "fighting": Action(_fighting, ("two people", "fists", "punch", "aggression", "combat")),
    "falling": Action(_falling, ("accident", "losing balance", "ground", "sudden", "danger")),
    "lying down": Action(_lying, ("rest", "ground", "horizontal", "still", "sleep")),
    "waving": Action(_waving, ("greeting", "raised hand", "gesture", "standing", "friendly")),
    "shaking hands": Action(_shaking_hands, ("two people", "greeting", "hand", "standing", "deal")),
    "walking": Action(_walking, ("steps", "stroll", "upright", "moving along", "legs")),
    "running": Action(_running, ("speed", "exercise", "stride", "moving along", "legs")),
    "hugging": Action(_hugging, ("two people", "embrace", "affection", "standing", "friendly")),
    "jumping jacks": Action(_jumping_jacks, ("exercise", "jump", "raised arms", "fitness", "legs")),
    "squatting": Action(_squatting, ("exercise", "bent knees", "fitness", "strength", "legs")),
    "doing push-ups": Action(_push_ups, ("exercise", "ground", "horizontal", "strength", "arms")),
    "kicking a ball": Action(_kicking, ("football", "sport", "foot", "game", "legs"), "ball"),
    "sitting on a chair": Action(_sitting, ("furniture", "rest", "seat", "bent knees"), "chair"),
    "lifting weights": Action(
        _lifting, ("barbell", "strength", "raised arms", "fitness"), "barbell"
    ),
    "riding a bicycle": Action(
        _cycling, ("wheels", "pedals", "moving along", "vehicle"), "bicycle"
    ),
}
