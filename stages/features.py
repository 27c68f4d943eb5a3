"""Extract one entry of `features`."""

from pathlib import Path

from _stage import run

from lowshot.base.records import read_record
from lowshot.datasets.clips import read_usable
from lowshot.extraction.fill_cache import Work
from lowshot.extraction.params import VisualParams
from lowshot.extraction.visual import Encoder, extract_features
from lowshot.store.foreign import import_foreign, names_features
from lowshot.workspace.local import locate, videos_root
from lowshot.workspace.params import Params
from lowshot.workspace.pins import read_pin


def main(params: Params, name: str, samples: Path, pins: Path, out: Path, cost: Path) -> None:
    entry, clips = params.entry("features", name, VisualParams), read_usable(samples)
    if names_features(entry.model):
        import_foreign(
            locate(entry.model), clips, read_record(pins)["features"][name]["recipe"], out
        )
        Work("given").write(cost)
        return
    # They only get the frames, so this stage's out does not depend on them.
    others = [
        Encoder(read_pin(pins, "features", key), other)
        for key, other in params.entries("features", VisualParams).items()
        if key != name and not names_features(other.model)
    ]
    pinned, root = read_pin(pins, "features", name), videos_root(params)
    extract_features(clips, root, pinned, entry, out, None, others, shared=True).write(cost)


if __name__ == "__main__":
    run(main)
