"""The pose heads, on UT-Interaction's videos and on J-HMDB's joints."""

import numpy as np
import pyarrow.parquet as pq

import lowshot
from lowshot.datasets.clips import Clip
from lowshot.pose.body25 import HIP, MAIN, as_tracks, people_found
from lowshot.splits.folds import FoldParams
from lowshot.store.feature_file import Features, Row, write_features
from lowshot.video.sampling import frame_indices
from real_data import RealData, interval, on_all_classes
from timing import print_table

# J-HMDB's joints in BODY_25 order. Its belly stands where the mid-hip is put.
_FROM_JHMDB = [2, 0, 3, 7, 11, 4, 8, 12, 1, 5, 9, 13, 6, 10, 14]


def _jhmdb(data: RealData) -> tuple[Features, list[Clip]]:
    clips, rows = [], []
    for number, own in enumerate(pq.read_table(data.folder / "jhmdb-joints.parquet").to_pylist()):
        joints = 300 * np.array(own["joints"])[frame_indices(len(own["joints"]), 32)] + 500
        body = np.zeros((32, 25, 3))
        body[:, :MAIN] = np.dstack([joints[:, _FROM_JHMDB], np.ones((32, MAIN))])
        body[:, HIP, :2] = joints[:, 5:7].mean(1)
        clips.append(Clip(str(number), "", own["label"], group=str(number), split=own["split"]))
        rows.append(Row(body.reshape(32, -1).astype("<f2"), np.zeros(32), ""))
    write_features(data.work / "jhmdb.h5", {"kind": "pose"}, clips, enumerate(rows))
    return lowshot.load_features(data.work / "jhmdb.h5"), clips


def run(data: RealData) -> None:
    ut = data.features("ut-interaction", "blazepose")
    two = people_found(as_tracks(ut.features)) == 2
    shares = {name: two[ut.label == name].mean() for name in sorted(set(ut.label))}
    shares["all but point"] = two[ut.label != "point"].mean()
    print_table(
        ["Class", "Frames with two people found"],
        [[name, f"{own:.1%}"] for name, own in shares.items()],
    )

    rows, folds = [], FoldParams(shots=["all"], count=10)
    for method, descriptor in (
        ("prototypes", "motion"),
        ("pose-trees", "shand"),
        ("pose-kernel", "shand"),
        ("pose-kernel", "motion"),
    ):
        found = [
            on_all_classes(method, own, own, folds, clips, descriptor=descriptor)[0]
            .scores["all"]
            .top1
            for own, clips in ((ut, None), _jhmdb(data))
        ]
        rows.append([method, descriptor, *(interval(own.mean, own.ci95) for own in found)])
    print_table(["Method", "Descriptor", "UT-Interaction", "J-HMDB"], rows)
