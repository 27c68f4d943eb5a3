"""Each benchmark, from a loopback host with the real layout and names, to its report."""

import hashlib
import re
import shutil
from collections import Counter
from dataclasses import replace
from itertools import chain, count, product

import numpy as np
import pytest
from PIL import Image

import lowshot
from clips import numbered_frames, numbers_in, write_coloured, write_video
from hosts import rar, tarball, zipped
from lowshot import LowshotError
from lowshot.datasets.clips import Clip, read_clips
from lowshot.datasets.download import download
from lowshot.datasets.params import DownloadParams
from lowshot.datasets.public import hmdb51, hvu, kinetics, ucf101
from lowshot.datasets.public.classes import standard_splits
from lowshot.datasets.sources import list_clips
from shell import Workspace, run

HMDB = "https://huggingface.co/datasets/Serrelab/hmdb51/resolve/main"
UCF = "https://storage.googleapis.com/thumos14_files/UCF101_videos.zip"
KINETICS = "https://s3.amazonaws.com/kinetics/400"
HVU = "https://raw.githubusercontent.com/holistic-video-understanding/HVU-Dataset/master"
WATCH = "https://www.youtube.com/watch?v="

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


@pytest.fixture
def video(tmp_path):
    seeds = count()
    return lambda hue, suffix=".avi": write_coloured(
        tmp_path / f"v{suffix}", hue, next(seeds)
    ).read_bytes()


@pytest.fixture
def workspace(tmp_path, cache, host, tiny_clip):
    def make(preset, *arguments, **download):
        run("lowshot", "init", tmp_path / "work", "--preset", preset, *arguments)
        space = Workspace(tmp_path / "work", cache)
        space.use_tiny_models(tiny_clip, tiny_clip)
        space.replace(text={"none": {}})
        space.set(download=download)
        return space

    return make


def few_classes(dataset):
    sets = standard_splits()[dataset]
    return [
        (name, own)
        for own, n in (("train", 2), ("val", 2), ("test", 5))
        for name in list(sets[own])[-n:]
    ]


def table(space, slug):
    return (space.path / f"reports/tables/{slug}.csv").read_text("utf-8-sig")


def test_hmdb51_gives_the_papers_tables(host, video, workspace, tiny_clip, tiny_bert):
    inner = {}
    for number, (label, _) in enumerate(few_classes("hmdb51")):
        names = [
            f"{label}/(Rad)#{number}&{g}_[x];@!~+_{label}_f_cm_np1_le_med_{n}.avi"
            for g, n in product(range(3), range(2))
        ]
        inner[f"{label}.rar"] = rar({name: video(number / 9) for name in names})
    host.files[url := f"{HMDB}/hmdb51_org.rar"] = rar(inner)
    host.faults[url] = ["page", None, "drop"]

    space = workspace("hmdb51")
    assert "a web page in place of the file" in space.repro(ok=False)[1]
    assert "not the expected 9e714a0d" in space.repro(ok=False)[1]
    vae = {"method": "ss-cada-vae", "features": "tiny", "text": "bert"}
    space.set(
        download={"sha256": {"hmdb51_org.rar": hashlib.sha256(host.files[url]).hexdigest()}},
        text={"bert": {"model": str(tiny_bert), "source": "tags"}},
        episodes={"shots": [0, 1, 3], "queries": 2},
        train={"seeds": [0, 1], "per_task": True},
        experiments={"gamma": vae | {"options": {"gamma": [0, 0.5, 1]}}},
    )
    space.repro()
    assert host.asked(url)[-1] > 0
    assert not list(space.path.glob("data/**/*.rar"))

    assert "wave,training,6,3,0,98" in table(space, "dataset")
    assert "gamma = 0" in table(space, "table-3")
    assert {"Backbone", "3-way", "5-way ci95"} < set(
        table(space, "table-4").split("\n")[0].split(",")
    )
    assert table(space, "table-5-gamma").count(",True\n") == 1
    assert "bert,,3," in table(space, "table-6")
    published = table(space, "table-7")
    assert re.search("published,source groups ignored,+60.01,+75.47,+84.87,+89.14", published)
    assert all(
        re.search(f"protos,.*measured here,source groups {rule}", published)
        for rule in ("ignored", "kept apart")
    )
    assert (space.path / "reports/figures/latent-tiny.png").exists()
    assert "seed_sd" in space.metrics["results"]["gamma (gamma=1)"]["5way-3shot-any-group"]
    training = (space.path / "reports/plots/training.json").read_text()
    assert all(
        f"{way}way-{shot}shot, seed {seed}" in training
        for way, shot, seed in product((3, 5), (0, 1, 3), (0, 1))
    )


def test_hmdb51s_official_split(host, cache):
    lists = {
        f"splits/run_test_split{n}.txt": f"a b.avi {n} \r\nc.avi 0 \r\n".encode() for n in (1, 2)
    }
    host.files[f"{HMDB}/test_train_splits.rar"] = content = rar(lists)
    params = DownloadParams(
        official_split=2, sha256={"test_train_splits.rar": hashlib.sha256(content).hexdigest()}
    )
    assert [(c.path, c.split) for c in hmdb51.select(params).clips] == [
        ("run/a b.avi", "test"),
        ("run/c.avi", ""),
    ]


def test_ucf101_with_its_official_split(host, video, workspace):
    labels = ["HandStandPushups", "Archery", "YoYo", "Biking", "Punch"]
    names = {
        f"UCF101/v_{c}_g{g:02d}_c01.avi": n for n, c in enumerate(labels) for g in (1, 7, 8, 25)
    }
    host.files[UCF] = zipped({name: video(n / 5) for name, n in names.items()})
    host.faults[UCF] = ["drop"]
    space = workspace(
        "ucf101",
        official_split=1,
        sha256={"UCF101_videos.zip": hashlib.sha256(host.files[UCF]).hexdigest()},
    )
    space.set(split={"method": "official"})
    space.repro()
    assert "HandstandPushups,test,4,4,0,124" in table(space, "dataset")
    assert space.metrics["results"]["protos"]["5way-1shot"]["accuracy"] > 60
    report = (space.path / "reports/report.md").read_text()
    assert "examples from the training clips and queries from the test clips" in report
    assert "does not use the standard class split" in report

    host.requests.clear()
    space.repro("--force", "--single-item", "download")
    assert host.requests == []


@pytest.mark.parametrize("number", [1, 2, 3])
def test_ucf101s_official_splits_are_the_published_lists(real_data, number):
    split_of = {
        c.path.lower(): c.split for c in ucf101.select(DownloadParams(official_split=number)).clips
    }
    for split in ("train", "test"):
        lines = (
            (real_data / f"splits/ucfTrainTestlist/{split}list0{number}.txt")
            .read_text()
            .splitlines()
        )
        assert {split_of[line.split()[0].lower()] for line in lines} == {split}


def test_a_copy_as_folders_of_frames_is_used_in_place(host, workspace, tmp_path):
    rng = np.random.default_rng(0)
    for (label, _), group in product(few_classes("ucf101"), range(1, 4)):
        (folder := tmp_path / f"copy/rawframes/{label}/v_{label}_g0{group}_c01").mkdir(parents=True)
        for name in ("img_1.jpg", "img_2.jpg", "flow_x_1.jpg"):
            Image.fromarray(rng.integers(0, 255, (24, 32, 3), np.uint8)).save(folder / name)
    before = sorted((tmp_path / "copy").rglob("*"))
    space = workspace("ucf101", "--videos", tmp_path / "copy")
    space.repro()
    assert (space.metrics["dataset"]["clips"], host.requests) == (27, [])
    assert sorted((tmp_path / "copy").rglob("*")) == before
    assert "by the standard split of ucf101" in (space.path / "reports/report.md").read_text()


def test_frames_in_a_folder_are_taken_by_number(tmp_path):
    for number, frame in enumerate(numbered_frames(12)):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    assert numbers_in(lowshot.sample_frames(tmp_path, 4)) == [1, 4, 7, 10]


def serve_kinetics(host, video):
    """Of each class's 4 listed clips, the last is in no tarball. One is corrupt, and mended."""
    parts, lists = [{}, {}, {}], {"train": "", "val": "", "test": ""}
    for (number, (label, split)), n in product(enumerate(few_classes("kinetics100")), range(4)):
        stem = f"-Vt_x-mcP{number}{n}_000012_000022"
        lists[split] += f"{label}/{stem}\n"
        if n < 3:
            parts[n][f"./{stem}.mp4"] = video(number / 9, ".mp4")
    parts[0]["./notWanted00_000000_000010.mp4"] = b"other"
    mended = {
        f"replacement_for_corrupted_k400/{stem[:10]}0_000012_000022.mp4": video(8 / 9, ".mp4")
    }
    parts[0][f"./{stem[:10]}0_000012_000022.mp4"] = b"corrupt"
    urls = [f"{KINETICS}/{name}.tar.gz" for name in ("train/part_0", "train/part_1", "val/part_0")]
    host.files |= dict(zip(urls, map(tarball, parts), strict=True))
    host.files |= {
        f"{kinetics._LISTS}/{split}list03.txt": text.encode() for split, text in lists.items()
    }
    host.files |= {
        f"{KINETICS}/train/k400_train_path.txt": "\n".join(urls[:2]).encode(),
        f"{KINETICS}/val/k400_val_path.txt": urls[2].encode(),
        f"{KINETICS}/replacement_for_corrupted_k400.tgz": tarball(mended),
    }
    return urls


def test_kinetics100_streams_and_keeps_only_its_clips(host, video, workspace):
    urls = serve_kinetics(host, video)
    host.faults = {urls[0]: ["drop"], urls[1]: ["page"]}
    space = workspace("kinetics100")
    assert "a web page in place of the file" in space.repro(ok=False)[1]
    space.repro()
    assert space.metrics["dataset"] == {
        "name": "kinetics",
        "demo": False,
        "clips": 27,
        "skipped": 0,
    }
    assert len(list(space.path.glob("data/kinetics/*/*.mp4"))) == 27
    assert [len(host.asked(url)) for url in urls] == [2, 2, 1]
    assert table(space, "dataset").count(",3,3,0,1\n") == 9
    assert "TS-FSAR" in table(space, "table-7")


def test_kinetics_says_its_size_first_and_never_searches_twice(
    host, video, cache, tmp_path, capsys, monkeypatch
):
    urls = serve_kinetics(host, video)
    selection = kinetics.select(params := DownloadParams(dataset="kinetics"))

    def streamed(folder):
        host.requests.clear()
        kinetics.download(selection, params, folder)
        return [url for url, _ in host.requests if url.endswith("gz")]

    host.faults[f"{KINETICS}/replacement_for_corrupted_k400.tgz"] = [404]
    with pytest.raises(LowshotError, match="404"):
        streamed(tmp_path / "a")
    assert "36 clips means downloading 4 tarballs, about 6 GB" in capsys.readouterr().err
    assert len(streamed(tmp_path / "a")) == 4
    assert "9 of 36 clips are in no tarball" in capsys.readouterr().err

    # Another workspace, which wants one clip of the second tarball and one that is in none.
    whole = selection
    selection = replace(whole, clips=[whole.clips[1], whole.clips[3]])
    assert streamed(tmp_path / "b") == [urls[1]]
    assert len(list(tmp_path.glob("b/*/*.mp4"))) == 1

    selection = whole
    monkeypatch.setenv("LOWSHOT_CACHE", str(tmp_path / "empty"))
    assert streamed(tmp_path / "a") == []


def test_all_of_kinetics400(host, video, cache, tmp_path):
    serve_kinetics(host, video)
    header = "label,youtube_id,time_start,time_end,split,is_cc\n"
    host.files[f"{KINETICS}/annotations/train.csv"] = (
        f'{header}"air drumming",notWanted00,0,10,train,0\n'.encode()
    )
    host.files[f"{KINETICS}/annotations/val.csv"] = (
        f"{header}zumba,-Vt_x-mcP02,12,22,val,0\n".encode()
    )
    selection = kinetics.select(params := DownloadParams(dataset="kinetics", subset=400))
    download(selection, params, tmp_path / "k", tmp_path / "manifest.parquet")
    found = selection.annotate(list_clips(tmp_path / "k"))
    assert [(c.label, c.split) for c in found] == [("air drumming", "train"), ("zumba", "test")]

    host.files[f"{KINETICS}/annotations/val.csv"] = (
        f"{header}../up,-Vt_x-mcP02,12,22,val,0\n".encode()
    )
    shutil.rmtree(cache / "downloads")
    with pytest.raises(LowshotError, match="cannot be a file's"):
        kinetics.select(params)


def test_a_clip_with_several_actions_goes_to_the_rarest_that_fills_a_class():
    tags = ["sport|polo", "sport|polo|water", "sport|golf", "sport", "water", "sport"]
    clips = [
        Clip(str(n), str(n), listed_group=str(min(n, 5) if n != 5 else 0), text=t)
        for n, t in enumerate(tags)
    ]
    labelled = hvu.label_clips(clips, {"sport", "polo", "golf"}, 2)
    assert sorted(clip.path for clip in labelled) == ["polo/0", "polo/1", "sport/2", "sport/3"]


@needs_ffmpeg
def test_hvu_ld_is_built_with_stand_ins_for_lost_videos(host, workspace, tmp_path):
    topics = [["swim", "dive", "row", "sail"], ["bake", "fry", "boil"], ["drum", "sing"]]
    rng, rows, vectors = np.random.default_rng(0), [], []
    for topic, actions in enumerate(topics):
        for action in actions:
            vectors.append(
                f"{action} " + " ".join(map(str, np.eye(3)[topic] + rng.normal(0, 0.05, 3)))
            )
            for n in range(4):
                rows.append(f"fun|{action}|tree,-{action}_{n},0.5,1.5")
                if n:  # Each class has lost a video.
                    frames = rng.integers(0, 255, (1, 48, 64, 3), np.uint8).repeat(50, 0)
                    path = write_video(tmp_path / "v.mp4", frames, movflags="faststart")
                    host.files[f"{WATCH}-{action}_{n}"] = path.read_bytes()
    categories = "Tag,Category\ntree,object\n" + "".join(
        f"{a},action\n" for a in ["fun", *chain(*topics)]
    )
    host.files[f"{HVU}/HVU_Tags_Categories_V1.0.csv"] = categories.encode()
    for part, own in (("Train", rows[::2]), ("Val", rows[1::2])):
        text = "\n".join(["Tags,youtube_id,time_start,time_end", *own])
        host.files[f"{HVU}/HVU_{part}_V1.0.zip"] = zipped({f"HVU_{part}_V1.0.csv": text})
    (tmp_path / "words.vec").write_text("\n".join(["9 3", *vectors]))

    space = workspace(
        "hvu-ld", classes=[3, 2, 2], clips_per_class=3, encoder=str(tmp_path / "words.vec")
    )
    space.env["LOWSHOT_YOUTUBE_PER_HOUR"] = 1e9
    assert "stand in for them" in space.repro()[1]
    clips = read_clips(space.path / "artifacts/clips.parquet")
    assert list(Counter(clip.label for clip in clips).values()) == [3] * 7
    assert all(clip.text == f"fun|{clip.label}|tree" for clip in clips)
    topic_of = {action: number for number, actions in enumerate(topics) for action in actions}
    assert len({(clip.split, topic_of[clip.label]) for clip in clips}) == 3
    ours, random = (
        float(line.split(",")[-1].split()[0]) for line in table(space, "table-2").splitlines()[1:3]
    )
    assert ours < 0.2 < 0.8 < random
