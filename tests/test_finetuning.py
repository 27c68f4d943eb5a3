import json
import subprocess
import sys
import time

import pytest

import lowshot
from clips import write_dataset
from lowshot import LowshotError
from shell import Workspace, environment, run

# Fine-tuning as it is, but with a checkpoint at each step, and pauses in which to be killed.
TUNE = """
import sys, time
from pathlib import Path
from lowshot.datasets.sources import read_source
from lowshot.encoders.weights import resolve
from lowshot.finetuning import params, tuning
videos, model, out, pause = sys.argv[1:]
tuning.CHECKPOINT_EVERY_S, save = 0, tuning._save
tuning._save = lambda *state: save(*state) or time.sleep(float(pause))
sizes = {"blocks": 1, "frames": 2, "epochs": 12, "batch": 6}
entry = params.FinetuneParams(model=model, learning_rate=1e-3, temperature=0.1, **sizes)
clips = read_source(Path(videos), None)
tuning.finetune(entry, resolve(model, "visual"), clips, Path(videos), Path(out))
"""


def test_tuning_lowers_the_loss_resumes_after_a_kill_and_has_its_own_features(
    videos, tiny_clip, tmp_path, cache, capsys
):
    import safetensors.numpy

    command = [sys.executable, "-c", TUNE, videos, tiny_clip]
    run(*command, tmp_path / "whole", 0)
    with subprocess.Popen([*command, tmp_path / "resumed", "0.5"], env=environment()) as process:
        while not list(cache.glob("checkpoints/*.safetensors")) and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "resumed").exists()
    assert "Resuming after step" in run(*command, tmp_path / "resumed", 0).stderr
    base, whole, resumed = (
        safetensors.numpy.load_file(folder / "model.safetensors")
        for folder in (tiny_clip, tmp_path / "whole", tmp_path / "resumed")
    )
    assert all((whole[name] == resumed[name]).all() for name in whole)
    changed = [name for name in whole if (whole[name] != base[name]).any()]
    assert {name.split(".")[0] for name in changed if ".layers.1." in name} == {
        "text_model",
        "vision_model",
    }
    assert not [name for name in changed if ".layers.0." in name or "embeddings" in name]
    losses = json.loads((tmp_path / "whole/lowshot.json").read_text())["losses"]
    assert sum(losses[-4:]) < 0.7 * sum(losses[:4])

    for model in (tiny_clip, tmp_path / "whole"):
        features = lowshot.extract(videos, model, tmp_path / "f.h5", precision="exact")
        assert "extracted 12 clips" in capsys.readouterr().err
    with pytest.raises(LowshotError, match="fine-tuned on the classes orange, red, yellow"):
        lowshot.evaluate(features, way=3, queries=2)


def test_the_stage_and_the_second_papers_report(tmp_path, tiny_clip, cache):
    other = write_dataset(tmp_path / "other", classes=8, clips=2, first=20)
    model = {"model": str(tiny_clip), "frames": 4, "precision": "exact"}
    lowshot.extract(other, tiny_clip, tmp_path / "other.h5", frames=4, precision="exact")
    run("lowshot", "init", tmp_path / "work", "--videos", write_dataset(tmp_path / "videos", 6, 4))
    space = Workspace(tmp_path / "work", cache)
    space.use_tiny_models(tiny_clip, tiny_clip)
    wti = {
        "method": "wti",
        "features": "tiny",
        "text": "tiny",
        "options": {"epochs": 10, "learning_rate": 0.01},
    }
    tuned = {"features": "tuned", "text": "tuned"}
    space.replace(
        finetune={
            "mine": {"model": str(tiny_clip), "steps": 2, "frames": 2},
            "blank": {"model": str(tiny_clip), "epochs": 0, "random": ["text"]},
        },
        features={
            "tiny": model,
            "views": model | {"views": 1},
            "tuned": model | {"model": "finetune.mine"},
            "blank": model | {"model": "finetune.blank"},
        },
        text={
            "none": {},
            "tiny": {"model": str(tiny_clip), "tokens": 5},
            "tuned": {"model": "finetune.mine"},
            "blank": {"model": "finetune.blank", "tokens": 5},
        },
        experiments={"tuned": wti | tuned},
        folds={"shots": [0, 1, "all"], "count": 2},
        classifiers={"seen": wti | tuned, "apart": wti | {"text": "tuned"}},
    )
    stages, said = space.repro(ok=False)
    assert stages[-1] == "check"
    assert "classifiers.seen: the encoder was fine-tuned on the classes" in said
    assert "tiny-clip and finetune.mine share no space" in said

    there = {"test_on": str(tmp_path / "other.h5")}
    probe = {"method": "cross-modal-probe", "features": "tiny", "text": "tiny"}
    space.replace(
        classifiers={
            "wti": wti | there,
            "probe": probe | there,
            "views": wti | {"features": "views"},
            "blank": wti | {"features": "blank", "text": "blank"},
        }
    )
    space.repro()
    assert list(space.metrics["results"]["tuned"]) == ["2way-0shot"]
    results = space.metrics["all_classes"]
    assert list(results["wti"]) == ["0shot", "1shot", "all", "other_dataset"]
    assert results["wti"]["all"]["top1"] > results["wti"]["0shot"]["top1"]
    assert (
        results["probe"]["other_dataset"]["top5"] >= results["probe"]["other_dataset"]["top1"] > 50
    )
    report = (space.path / "reports/report.md").read_text()
    for part in (
        "Table 2: pretrained against random",
        "Table 3: prompts and augmentation",
        "GFLOPs a clip",
        "Which frames and words wti weighted",
        "16 clips; 6 classes are also ours",
    ):
        assert part in report
    assert "no frames" not in report
    assert space.repro()[0] == ["ingest"]
    assert (
        str(tiny_clip.parent).encode()
        not in (space.path / "artifacts/encoders/mine/lowshot.json").read_bytes()
    )
