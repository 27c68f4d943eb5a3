"""UCF-101 (Soomro, Zamir and Shah 2012): one zip of files named v_CLASS_gGROUP_cCLIP.avi."""

from itertools import product
from pathlib import Path

from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest, stem_of
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public.archives import save, zip_members
from lowshot.datasets.public.classes import class_sizes
from lowshot.datasets.public.sources import unpack_once

_URL = "https://storage.googleapis.com/thumos14_files/UCF101_videos.zip"
_SHA256 = "dabf56f573cd19c79e096563529fec8126a2a34e18e10c72eb621dd687532b0d"
_GROUPS, _MOST_CLIPS, _TEST_GROUPS = 25, 7, 7


def select(params: DownloadParams) -> Manifest:
    """Every name that a clip can have. The official splits test on groups 1-7, 8-14 and 15-21."""
    sizes, clips = class_sizes("ucf101"), []
    for label, group, number in product(sizes, range(_GROUPS), range(_MOST_CLIPS)):
        path = f"{label}/v_{label}_g{group + 1:02d}_c{number + 1:02d}.avi"
        split = "test" if group // _TEST_GROUPS + 1 == params.official_split else "train"
        clips.append(Clip(path, path, label, split=split if params.official_split else ""))
    return Manifest("ucf101", clips=clips, expected=sizes)


def download(selection: Manifest, params: DownloadParams, folder: Path) -> None:
    # By stem, which ignores case: the class HandstandPushups has files named HandStandPushups.
    labels = {stem_of(clip.path): clip.label for clip in selection.clips}

    def unpack(archive: Path) -> None:
        for name, content in zip_members(archive):
            if stem_of(name) in labels:
                save(content, folder / labels[stem_of(name)] / name)

    unpack_once(_URL, _SHA256, params, folder, unpack)
