"""HMDB-51 (Kuehne et al. 2011): one RAR that holds a RAR for each class."""

from pathlib import Path

from lowshot.datasets.clips import Clip
from lowshot.datasets.manifest import Manifest
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public.archives import rar_members, require_libarchive, save
from lowshot.datasets.public.classes import class_sizes
from lowshot.datasets.public.sources import annotation, unpack_once

_HOME = "https://huggingface.co/datasets/Serrelab/hmdb51/resolve/main"
_VIDEOS_SHA256 = "9e714a0d8b76104d76e932764a7ca636f929fff66279cda3f2e326fa912a328e"
_SPLITS_SHA256 = "229c94f845720d01eb3946d39f39292ea962d50a18136484aa47c1eba251d2b7"
_TAGS = {"1": "train", "2": "test"}  # 0 is neither


def select(params: DownloadParams) -> Manifest:
    clips = []
    if params.official_split:
        archive = annotation(f"{_HOME}/test_train_splits.rar", params, _SPLITS_SHA256)
        ending = f"_test_split{params.official_split}.txt"
        for name, content in rar_members(archive):
            if name.endswith(ending):
                label = name.removesuffix(ending)
                for line in b"".join(content).decode(errors="replace").splitlines():
                    if file := (parts := line.strip().rpartition(" "))[0].strip():
                        path = f"{label}/{file}"
                        clips.append(Clip(path, path, label, split=_TAGS.get(parts[2], "")))
    return Manifest("hmdb51", clips=clips, expected=class_sizes("hmdb51"))


def download(selection: Manifest, params: DownloadParams, folder: Path) -> None:
    def unpack(archive: Path) -> None:
        inner = archive.with_name("class.rar")
        for name, content in rar_members(archive):
            if (label := name.removesuffix(".rar")) in selection.expected:
                save(content, inner)
                for file, video in rar_members(inner):
                    if file.endswith(".avi"):
                        save(video, folder / label / file)
                inner.unlink()

    require_libarchive()
    unpack_once(f"{_HOME}/hmdb51_org.rar", _VIDEOS_SHA256, params, folder, unpack)
