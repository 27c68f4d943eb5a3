"""Building HVU-LD: classes by Algorithm 1, and a ranked list of clips for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lowshot.base.errors import LowshotError
from lowshot.base.hashes import hash_value
from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public.hvu import label_clips, read_annotations
from lowshot.splits.semantic import Meanings, distance_table, semantic_classes

# Many videos are gone. Each class keeps this many times its size as candidates.
_CANDIDATES = 5


def build_hvu_ld(params: DownloadParams, embed: Callable[[Sequence[Clip]], Meanings]) -> Manifest:
    size = params.per_class
    clips = label_clips(*read_annotations(params), size)
    if (found := len({clip.label for clip in clips})) < sum(params.classes):
        raise LowshotError(
            f"only {found} actions have {size} clips, but download.classes needs "
            f"{sum(params.classes)}. Lower download.clips_per_class."
        )
    meanings = embed(clips)
    set_of = semantic_classes(meanings, params.classes, params.seed)

    def rank(clip: Clip) -> tuple[bool, bool, str]:
        """Clips that also show another class come late; last if it is in another meta-set."""
        others = [
            set_of[tag] for tag in clip.text.split("|") if tag in set_of and tag != clip.label
        ]
        crosses = any(meta_set != set_of[clip.label] for meta_set in others)
        return crosses, bool(others), hash_value([params.seed, clip.clip_id])

    ranked: dict[str, list[Clip]] = {label: [] for label in sorted(set_of)}
    for clip in sorted((clip for clip in clips if clip.label in set_of), key=rank):
        ranked[clip.label].append(replace(clip, split=set_of[clip.label]))
    return Manifest(
        "hvu-ld",
        clips=[clip for members in ranked.values() for clip in members[: _CANDIDATES * size]],
        expected=dict.fromkeys(ranked, size),
        listed_only=True,
        distances=distance_table(meanings, set_of),
    )
