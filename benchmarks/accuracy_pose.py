"""The pose heads, on UT-Interaction's videos and on J-HMDB's joints."""

import numpy as np
import pyarrow.parquet as pq

import lowshot
from lowshot.datasets.clips import Clip
from lowshot.pose.body25 import HIP, MAIN, as_tracks, people_found
from lowshot.splits.folds import FoldParams
from lowshot.store.feature_file import FeatureRow, Features, write_features
from lowshot.video.sampling import frame_indices
from real_data import RealData, interval, on_all_classes
from timing import print_table

# J-HMDB's joints in BODY_25 order. Its belly stands where the mid-hip is put.
_FROM_JHMDB = [2, 0, 3, 7, 11, 4, 8, 12, 1, 5, 9, 13, 6, 10, 14]


def _jhmdb(data: RealData) -> tuple[Features, list[Clip]]:
    clips, rows = [], []
    for number, clip in enumerate(pq.read_table(data.folder / "jhmdb-joints.parquet").to_pylist()):
        joints = 300 * np.array(clip["joints"])[frame_indices(len(clip["joints"]), 32)] + 500
        body = np.zeros((32, 25, 3))
        body[:, :MAIN] = np.dstack([joints[:, _FROM_JHMDB], np.ones((32, MAIN))])
        body[:, HIP, :2] = joints[:, 5:7].mean(1)
        clips.append(Clip(str(number), "", clip["label"], group=str(number), split=clip["split"]))
        rows.append(FeatureRow(body.reshape(32, -1).astype("<f2"), np.zeros(32), ""))
    write_features(data.work / "jhmdb.h5", {"kind": "pose"}, clips, enumerate(rows))
    return lowshot.load_features(data.work / "jhmdb.h5"), clips


def run(data: RealData) -> None:
    ut = data.features("ut-interaction", "blazepose")
    two = people_found(as_tracks(ut.features)) == 2
    shares = {name: two[ut.label == name].mean() for name in sorted(set(ut.label))}
    shares["all but point"] = two[ut.label != "point"].mean()
    print_table(
        ["Class", "Frames with two people found"],
        [[name, f"{share:.1%}"] for name, share in shares.items()],
    )

    rows, folds = [], FoldParams(shots=["all"], count=10)
    for method, descriptor in (
        ("prototypes", "motion"),
        ("pose-trees", "shand"),
        ("pose-kernel", "shand"),
        ("pose-kernel", "motion"),
    ):
        found = [
            on_all_classes(method, file, file, folds, clips, descriptor=descriptor)["all"].accuracy
            for file, clips in ((ut, None), _jhmdb(data))
        ]
        rows.append([method, descriptor, *(interval(top1.mean, top1.ci95) for top1 in found)])
    print_table(["Method", "Descriptor", "UT-Interaction", "J-HMDB"], rows)
