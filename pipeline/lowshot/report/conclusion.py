"""What the report opens with: what won, against which baseline, and what to beware of."""

from collections.abc import Iterator, Sequence
from typing import Any

from lowshot.evaluation.intervals import Estimate
from lowshot.report.blocks import Cell, Chapter, Table, score_cell, with_interval
from lowshot.report.scores import Comparison, Method, Score
from lowshot.report.study import Study
from lowshot.report.tables import shots_name, tracks
from lowshot.splits.folds import Shots

_DEMO = (
    "Demo: these clips are generated drawings. The figures show that the pipeline works, and say "
    "nothing about accuracy on real video."
)
_READING = (
    "Figures are in percent, with a 95% interval for what would change with other source groups, "
    "examples and seeds: either ± or [from, to]. Δ is the paired difference from the baseline, "
    "and * marks it as significant, which means that its interval leaves out zero. The best of "
    "several methods is picked on the test clips, so a narrow lead may be luck."
)


def _recipes(recipe: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield recipe
    for stream in recipe.get("streams", ()):
        yield from _recipes(stream)


def notices(study: Study) -> Iterator[str]:
    if study.is_demo:
        yield _DEMO
    if features := dict.fromkeys(
        method.about["features"]
        for comparison in study.comparisons
        for method in comparison.methods
        for recipe in _recipes(method.about.get("recipe", {}))
        # Files of version 1 do not say so of R3D-18, the only "motion" encoder that they know.
        if "kinetics" in recipe.get("pretrained_on", ()) or recipe.get("family") == "motion"
    ):
        seen = (
            f"The encoder of {', '.join(features)} was trained on Kinetics, so it has seen "
            "Kinetics-100's test classes"
        )
        if study.benchmark == "kinetics":
            yield f"{seen}, and probably these very clips. Its results are not few-shot results."
        else:
            yield f"{seen}. Any class here that Kinetics also has is not new to it."


def caveats(comparison: Comparison) -> Iterator[str]:
    """What the intervals of this comparison cannot cover."""
    if once := dict.fromkeys(
        method.entry
        for method, _, score in comparison.each_score()
        if score.seeds == 1 and any(run["curve"] for run in method.runs)
    ):
        section = "train" if comparison.kind == "episodes" else "folds"
        yield (
            f"Trained with one seed: {', '.join(once)}. The intervals and differences do not "
            f"cover other training seeds. To cover them, list three or more in {section}.seeds."
        )
    if comparison.kind != "episodes" and any(
        shots not in (0, "all") and not any(key.endswith("/fold") for key in method.results.arrays)
        for method, shots, _ in comparison.each_score()
    ):
        yield (
            "An earlier version stored these results, so their intervals may not cover which "
            "examples were drawn. Run dvc repro to renew them."
        )


def _ranked(methods: Sequence[Method], shots: Shots) -> list[Score]:
    """The best first. Of equal ones a baseline comes first, as nothing beat it."""
    scores = (method.scores[shots] for method in methods if shots in method.scores)
    return sorted(scores, key=lambda s: (-round(s.accuracy.mean, 6), s.baseline is not None))


def _baseline_name(score: Score, shots: Shots) -> str:
    assert score.baseline is not None
    borrowed = not shots and "1shot" in score.baseline.key
    return score.baseline.name + " with one example" * borrowed


def _margin(difference: Estimate, other: str) -> str:
    side = "above" if difference.mean >= 0 else "below"
    verdict = "significant" if difference.excludes_zero else "not significant"
    return f"That is {abs(difference.mean):.1f} points {side} {other}, which is {verdict}."


def _sentence(comparison: Comparison, shots: Shots, scores: list[Score]) -> str:
    best, method = scores[0], comparison.named(scores[0].name)
    examples = "all examples" if shots == "all" else f"{shots} example{'s' * (shots != 1)} a class"
    remark = ", which also reads class text," * bool(shots and method.uses_text(shots))
    remark = ", a baseline," if method in comparison.baselines else remark
    opening = (
        f"With {examples if shots else 'text alone'}, {best.name}{remark} is best, at "
        f"{with_interval(best.accuracy)}."
    )
    if best.gain:
        return f"{opening} {_margin(best.gain, f'the baseline, {_baseline_name(best, shots)}')}"
    if scores[1:] and (lead := best.versus(scores[1])):
        return f"{opening} {_margin(lead, f'the next best, {scores[1].name}')}"
    return opening


def _winners_table(comparison: Comparison, *, folded: bool) -> Table:
    rows = []
    for shots in comparison.shots:
        for inputs, taken, methods in tracks(comparison):
            scores = _ranked([m for m in methods if m in comparison.chosen], shots)
            if shots not in taken or not scores:
                continue
            best, verdict, rival = scores[0], "", ""
            if best.gain:
                side = "better" if best.gain.mean > 0 else "worse"
                verdict = f"yes, {side}" if best.gain.excludes_zero else "no"
            if scores[1:] and (lead := best.versus(scores[1])) and not lead.excludes_zero:
                rival = f"not significantly ahead of {scores[1].name}"
            method = comparison.named(best.name)
            itself = "itself" * (method in comparison.baselines)
            rows.append(
                [
                    Cell(shots_name(shots), inputs),
                    Cell(best.name, rival, entry=method.entry),
                    Cell(_baseline_name(best, shots) if best.baseline else itself),
                    score_cell(best.accuracy, best.gain),
                    Cell(verdict),
                ]
            )
    header = ["Examples", "Best method", "Baseline", comparison.measure, "Significant"]
    title = f"{comparison.title}: the best methods"
    return Table(f"{comparison.slug}-best", title, header, rows, "", 3, folded)


def conclusion(study: Study) -> Chapter:
    """Sentences on the first test, which leave transductive methods to its table."""
    shown = [comparison for comparison in study.comparisons if comparison.is_main]
    paragraphs, points = [], []
    for first in shown[:1]:
        paragraphs = [f"{first.title}. {first.measure} in percent:"]
        inductive = [method for method in first.chosen if not method.about["transductive"]]
        points = [_sentence(first, k, s) for k in first.shots if (s := _ranked(inductive, k))]
    tables = [_winners_table(c, folded=c.kind == "generalised" or bool(c.dataset)) for c in shown]
    return Chapter("Conclusion", paragraphs, tables, points=points, closing=_READING)
