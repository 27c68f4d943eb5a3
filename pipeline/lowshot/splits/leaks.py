"""Footage on both sides of a split: refused between train and test, reported between classes."""

from collections.abc import Callable, Hashable, Sequence

from lowshot.base.errors import LowshotError, some
from lowshot.datasets.clips import Clip
from lowshot.datasets.groups import overlapping, recognised_group
from lowshot.splits.meta import Split

_UCF_TEST_GROUPS = [{f"_g{n:02d}" for n in range(first, first + 7)} for first in (1, 8, 15)]
# J-HMDB, the smallest published part of HMDB-51, has this many.
_FEWEST_PUBLISHED_CLASSES = 21
# File names tell a film only roughly. A split that ignores films shares most of them.
_MOST_SHARED_IN_PUBLISHED = 0.05


def _shared(clips: Sequence[Clip], source: Callable[[Clip], Hashable]) -> list[tuple[Clip, Clip]]:
    """Each test clip that has the source of a training clip, after such a training clip."""
    training = {source(clip): clip for clip in clips if clip.split == "train" and source(clip)}
    tests = (clip for clip in clips if clip.split == "test")
    return [(training[source(clip)], clip) for clip in tests if source(clip) in training]


def _is_published(clips: Sequence[Clip]) -> bool:
    """Whether the clips have the names of UCF-101, HMDB-51 or Kinetics, and follow its rule.

    Those splits keep a source on one side within each class. HMDB-51's put one film on both sides
    under different classes, and none of them looked for files that are there twice.
    """
    sources = list(map(recognised_group, clips))
    if not all(s and c.listed_group in ("", s) for c, s in zip(clips, sources, strict=True)):
        return False
    tested = [clip.split == "test" for clip in clips]
    if all(source[-4:-2] == "_g" for source in sources):
        return any([s[-4:] in groups for s in sources] == tested for groups in _UCF_TEST_GROUPS)
    within_classes = _shared(clips, lambda clip: (clip.label, recognised_group(clip)))
    enough_classes = len({clip.label for clip in clips}) >= _FEWEST_PUBLISHED_CLASSES
    return enough_classes and len(within_classes) <= _MOST_SHARED_IN_PUBLISHED * sum(tested)


def check_official(clips: Sequence[Clip]) -> str:
    """Refuse test clips that share footage with training clips. A published split gets a note."""
    groups = _shared(clips, lambda clip: clip.group)
    frames = [
        (clips[first], clips[second])
        for first, second in overlapping(clips)
        if {clips[first].split, clips[second].split} == {"train", "test"}
    ]
    if not groups and not frames:
        return ""
    tests = sum(clip.split == "test" for clip in clips)
    if _is_published(clips):
        return (
            f"The published split is kept as it is, although {len(groups or frames)} of its "
            f"{tests} test clips share a source with a training clip."
        )
    if frames:
        pairs = some((f"{first.clip_id} and {second.clip_id}" for first, second in frames), 3)
        raise LowshotError(
            "the split has the same video (the same bytes) in train and in test, which would make "
            f"the accuracy far too high: {pairs}. Remove one of each pair, or put both on one side."
        )
    pairs = some((f"{b.group} ({a.clip_id} and {b.clip_id})" for a, b in _one_each(groups)), 3)
    mend = "Put each group wholly on one side, or leave the split out to cross-validate by group."
    if any(a.path == b.path and not b.listed_group for a, b in groups):
        mend += (
            " Spans of one file are one group. If they are independent, as different people in "
            "different scenes are, give them different values in a `group` column."
        )
    raise LowshotError(
        f"the split has the same source group in train and in test, for {len(groups)} of its "
        f"{tests} test clips, which would make the accuracy far too high: {pairs}. {mend}"
    )


def _one_each(pairs: list[tuple[Clip, Clip]]) -> list[tuple[Clip, Clip]]:
    return list({pair[1].group: pair for pair in pairs}.values())


def shared_between_meta_sets(split: Split) -> str:
    """A sentence for the split's note. The classes differ, so this is no reason to refuse it."""
    sets_of: dict[str, set[str]] = {}
    for clip, meta_set in zip(split.clips, split.meta_set, strict=True):
        sets_of.setdefault(clip.group, set()).add(meta_set)
    shared = {group for group, sets in sets_of.items() if group and len(sets) > 1}
    if not shared:
        return ""
    tests = split.members("test")
    affected = sum(clip.group in shared for clip in tests)
    return (
        f"{len(shared)} of {len(sets_of)} source groups are shared between meta-sets "
        f"({some(sorted(shared), 3)}). They hold {affected} of the {len(tests)} test clips"
        + (", whose scenes or people a trained head has seen." if affected else ".")
    )
