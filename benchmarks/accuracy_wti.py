"""WTI and its ablations, on all classes at once."""

import lowshot
from lowshot.encoders.weights import resolve
from lowshot.extraction.params import TextParams
from lowshot.extraction.text import extract_text
from lowshot.splits.folds import FoldParams
from lowshot.store.feature_file import Features
from lowshot.store.shards import clips_in
from real_data import RealData, interval, on_all_classes
from timing import print_table


def _text(data: RealData, features: Features, tokens: int) -> Features:
    params, out = TextParams(model="siglip2", tokens=tokens), data.work / f"text-{tokens}.h5"
    extract_text(clips_in(features), resolve(params.model, "text"), params, out)
    return lowshot.load_features(out)


def run(data: RealData) -> None:
    folds, rows = FoldParams(shots=[0, 2, "all"], seeds=[0, 1, 2, 3, 4]), []
    for name in ("ucf101", "ut-interaction"):
        features = data.features(name)
        phrases, tokens = (_text(data, features, count) for count in (0, 12))
        runs = {
            method: on_all_classes(method, features, phrases, folds)
            for method in ("text", "mean-pooled", "token-wise", "wti")
        }
        runs["wti, with tokens"] = on_all_classes("wti", features, tokens, folds)
        for method, scores in runs.items():
            cells = [interval(s.accuracy.mean, s.accuracy.ci95) for s in scores.values()]
            gain = scores["all"].versus(runs["mean-pooled"]["all"]) if "all" in scores else None
            difference = interval(gain.mean, gain.ci95, "+") if gain else ""
            rows.append([name, method, *cells, *[""] * (3 - len(cells)), difference])
    print_table(["Data", "Method", "0-shot", "2-shot", "All examples", "Beyond mean-pooled"], rows)
