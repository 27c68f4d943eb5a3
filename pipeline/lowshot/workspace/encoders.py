"""The `finetune` stage: training the entries' encoders, and pinning them for later stages."""

from dataclasses import asdict
from pathlib import Path

from lowshot.base.files import write_text
from lowshot.base.records import read_record, write_record
from lowshot.datasets.clips import Clip
from lowshot.encoders.weights import resolve
from lowshot.finetuning.params import PREFIX, FinetuneParams, training_clips
from lowshot.finetuning.tuning import finetune
from lowshot.splits.folds import fold_clips
from lowshot.splits.meta import Split
from lowshot.workspace.params import Params
from lowshot.workspace.pins import about, read_pin


def make_encoders(
    params: Params,
    usable: list[Clip],
    split: Split,
    root: Path,
    pins: Path,
    folder: Path,
    out: Path,
) -> None:
    tuned = {}
    for name, entry in params.entries("finetune", FinetuneParams).items():
        with about(f"finetune.{name}"):
            clips = training_clips(entry, split, fold_clips(usable, split))
            finetune(entry, read_pin(pins, "finetune", name), clips, root, folder / name)
        pinned = resolve(str(folder / name), "visual")
        tuned[PREFIX + name] = asdict(pinned) | {"folder": (folder / name).as_posix()}
    write_text(
        folder / "README.txt", "A model folder for each entry of `finetune` in params.yaml.\n"
    )
    write_record(
        out,
        {
            section: {
                name: pin | tuned.get(pin.get("revision"), {})
                for name, pin in read_record(pins)[section].items()
            }
            for section in ("features", "text")
        },
    )
