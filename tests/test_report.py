"""The report of made-up results: what it says, and how it looks on screens and on paper."""

import csv
import json
import re
import shutil
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from clips import write_coloured
from lowshot import LowshotError
from lowshot.cli.compare import compare
from lowshot.datasets.clips import Clip
from lowshot.datasets.public.classes import standard_splits
from lowshot.report import drawing, rendering
from lowshot.report.blocks import Cell, Table, with_interval
from lowshot.report.conclusion import caveats, conclusion, notices
from lowshot.report.figures import confusion_picture
from lowshot.report.latex import as_latex
from lowshot.report.protocols import variant_scores
from lowshot.report.study import Listed, load_study
from lowshot.report.tables import accuracy_tables
from lowshot.report.writing import write_report
from lowshot.splits.meta import Split
from made_up import CLASSES, CLIPS, CURVE, NASTY, classifier, episodes_of, experiment, study_of

STORED = episodes_of(CLIPS)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "my clips"
    (folder / "videos/0").mkdir(parents=True)
    write_coloured(folder / "videos/0/0.mp4", 0.3, 0)
    run = {"variant": 0, "best_epoch": 3, "curve": CURVE, "seconds": 1.0}
    runs = [run | {"trained_on": "3way-1shot", "seed": seed} for seed in range(3)]
    sweep = {"variants": [{"k": k} for k in (1, 2, 3)]}
    sweep["validation"] = [{"few_shot": value} for value in (50, 70, 60)]
    experiments = {
        "plain": experiment(STORED, "prototypes", [[10]]),
        "names": experiment(STORED, "text", [[9]], shots=[0]),
        "net": experiment(STORED, "mine:Net", [[6, 7, 8]], runs=runs),
        "swept": experiment(STORED, "otam", [[12], [4], [2]], **sweep),
        "together": experiment(STORED, "mine:Together", [[0]], transductive=True),
        **{f"rival-{n}": experiment(STORED, "imported", [[11]], shots=[1]) for n in range(4)},
    }
    other = episodes_of(CLIPS[:80])
    experiments["net"].add_other("there.h5", other, experiment(other, "mine:Net", [[0]]))
    classifiers = {
        "net": classifier("mine:Net", [5, 1, 1, 1, 1, 1], runs=[run | {"shots": "all"}]),
        "mixed": classifier("fusion", [2, 6, 10, 10, 10, 10], generalised={"seen": CLASSES[:2]}),
    }
    write_report(study_of(folder, experiments, classifiers), folder / "reports")
    return folder / "reports"


def rows(report, slug):
    with (report / f"tables/{slug}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def metrics(report):
    return json.loads((report / "tables/metrics.json").read_text())


def test_it_opens_with_the_conclusion_on_all_of_a_users_classes(report):
    text = (report / "report.md").read_text()
    assert re.findall("^## (.*)", text, re.M)[:2] == ["Conclusion", "All 6 classes at once"]
    assert re.search(
        r"With all examples, net is best, at 91\.7 .*That is 41\.7 points above the baseline, "
        r"plain, which is significant\.",
        text,
    )
    assert "prototypes on rgb" not in text  # The baseline keeps the name of its entry.
    assert "plain (baseline)" in text
    assert "earlier version" not in text


def test_winners_are_chosen_on_validation_and_transductive_methods_compete_apart(report):
    best = {
        (row["Examples"], row["Examples remark"]): (row["Best method"], row["Significant"])
        for row in rows(report, "3way-disjoint-best")
    }
    assert best["1-shot", "from examples alone"] == ("swept (k=2)", "yes, better")
    assert best["1-shot", "from examples alone, transductive"][0] == "together"
    assert best["0-shot", "from text alone"][0] == "names"
    sweep = rows(report, "3way-disjoint-sweep-swept")
    assert [row["Validation is chosen"] for row in sweep] == ["", "False", "True", "False"]
    assert "Table 5" not in (report / "report.md").read_text()
    plotted = {row["experiment"] for row in json.loads((report / "plots/classes.json").read_text())}
    assert {name for name in plotted if "swept" in name} == {"swept (k=2)"}


def test_csv_numbers_have_columns_of_their_own(report):
    baseline, net = rows(report, "all-classes-examples-alone")
    assert (baseline["Method"], baseline["Method is baseline"]) == ("plain", "True")
    assert (float(net["1-shot"]), float(net["1-shot difference"])) == (91.67, 41.67)
    assert float(net["1-shot low"]) < 91.67 < float(net["1-shot high"]) <= 100
    assert rows(report, "dataset")[0]["Class"] == f"'{NASTY}"
    rival = rows(report, "3way-disjoint-examples-alone")[-1]
    assert (float(rival["1-shot difference"]) < 0, rival["5-shot"]) == (True, "")


def test_dvc_gets_a_few_metrics_and_the_tables_get_all(report):
    few, every = json.loads((report / "metrics.json").read_text()), metrics(report)
    assert few["all_classes"]["net"] == {"all": {"top1": 91.67}}
    assert [name for name in few["results"] if "swept" in name] == ["swept (k=2)"]
    accuracy = every["results"]["net"]["3way-1shot"]["accuracy"]
    assert few["results"]["net"]["3way-1shot"] == {"accuracy": accuracy}
    assert every["results"]["net"]["there.h5/3way-5shot"]["accuracy"] == 100


def test_seeds_and_training_curves(report):
    first = rows(report, "3way-disjoint-seeds")[0]
    by_seed = [100 * (STORED.of(STORED.plan.tasks[1]).query % 20 >= n).mean() for n in (6, 7, 8)]
    assert (first["Method"], first["Seeds"]) == ("net", "3")
    assert float(first["SD"]) == pytest.approx(np.std(by_seed, ddof=1), abs=1e-3)
    assert (report / "report.md").read_text().count("Trained with one seed: net.") == 1
    for test in ("3way-disjoint", "all-classes"):
        assert (report / f"figures/{test}-training-net.pdf").read_bytes().startswith(b"%PDF")


def test_the_generalised_test_gives_the_harmonic_mean(report):
    found = metrics(report)["all_classes"]["mixed"]["generalised-1shot"]
    assert (found["seen"], found["unseen"]) == (80, 50)
    assert found["harmonic_mean"] == round(2 * 80 * 50 / 130, 2)
    assert found["vs_prototypes"] == round(2 * 80 * 50 / 130 - 50, 2)


def test_mistakes_and_each_clips_scores(report):
    worst = rows(report, "mistakes")[1]
    assert list(worst.values()) == [f"{CLASSES[1]}/0.mp4", CLASSES[1], CLASSES[2], "100.0"]
    assert [path.name for path in report.glob("figures/mistake*")] == ["mistake-1.png"]
    table = pq.read_table(report / "tables/all-classes-clips.parquet").to_pylist()
    net = [row for row in table if (row["method"], row["shots"]) == ("net", "all")]
    assert [row["clip_id"] for row in net] == [clip.clip_id for clip in CLIPS]
    assert [(row["answer"], row["share_right"]) for row in net[4:6]] == [
        (CLASSES[1], 0),
        (NASTY, 1),
    ]
    assert all(row[f"score:{row['answer']}"] == 1 for row in net)


def test_any_experiment_can_be_the_baseline(tmp_path):
    experiments = {n: experiment(STORED, "otam", [[m]]) for n, m in (("ours", 4), ("theirs", 2))}
    study = study_of(tmp_path, experiments, {}, "theirs")
    (comparison,) = study.comparisons
    assert [method.name for method in comparison.baselines] == ["theirs"]
    ours, theirs = (comparison.named(name).scores[1] for name in experiments)
    assert ours.gain.mean == pytest.approx(ours.accuracy.mean - theirs.accuracy.mean)
    assert ours.gain.mean < 0 < ours.versus(ours.prototypes).mean
    assert re.search("theirs, a baseline, is best.*next best, ours", conclusion(study).points[0])


def test_prototypes_are_shown_and_marked_beside_a_method_that_takes_no_examples(tmp_path):
    study = study_of(tmp_path, {"names": experiment(STORED, "text", [[9]], shots=[0])}, {})
    examples, text = accuracy_tables(study.comparisons[0])
    assert examples.header == ["Method", "1-shot", "5-shot"]
    assert examples.rows[0][0].text == text.rows[0][0].text == "prototypes on rgb (baseline)"
    assert text.rows[0][1].text == examples.rows[0][1].text


def test_an_encoder_trained_on_kinetics_gets_a_warning(tmp_path):
    recipe = {"kind": "joined", "streams": [{"pretrained_on": ["kinetics"]}, {}]}
    seen = {"a": experiment(STORED, "otam", [[4]], recipe=recipe)}
    (notice,) = notices(study_of(tmp_path, seen, {}, dataset="kinetics"))
    assert "has seen Kinetics-100's test classes, and probably these very clips" in notice
    assert not list(notices(study_of(tmp_path, {"a": experiment(STORED, "otam", [[4]])}, {})))


def test_a_standard_split_of_features_from_elsewhere_counts_as_its_dataset(tmp_path):
    clips = [Clip(name, "", name) for name in standard_splits()["kinetics100"]["test"]]
    split = Split(clips, ["test"] * len(clips), "", standard=True)
    assert replace(study_of(tmp_path, {}, {}), split=split).benchmark == "kinetics"


def test_results_without_folds_say_what_their_intervals_lack(tmp_path):
    results = classifier("otam", 3)
    for key in [key for key in results.arrays if key.endswith("/fold")]:
        del results.arrays[key]
    (caveat,) = caveats(study_of(tmp_path, {}, {"old": results}).comparisons[0])
    assert "may not cover which examples were drawn" in caveat


def test_the_class_wordings_are_shown(tmp_path):
    listed = Listed(["fusion"], [], [], [], model_written=["tiny"])
    write_report(
        load_study(Path(__file__).parent / "stored/1/artifacts", listed, tmp_path), tmp_path
    )
    assert rows(tmp_path, "text-tiny")[0] == {"Class": "orange", "Wordings": "orange"}
    assert "A language model wrote the descriptions." in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize("classifiers", [{}, {"a": classifier("otam", 0)}])
def test_a_report_without_experiments(tmp_path, classifiers):
    write_report(study_of(tmp_path, {}, classifiers), tmp_path)
    assert ("Conclusion" in (tmp_path / "index.html").read_text()) == bool(classifiers)
    assert all(json.loads(path.read_text()) for path in tmp_path.glob("plots/*"))


def test_only_figures_that_differ_are_rendered_again(tmp_path, monkeypatch):
    rendered, render = [], rendering._render
    monkeypatch.setattr(rendering, "_render", lambda f: rendered.append(f) or render(f))

    def figures(out, wrong):
        rendered.clear()
        entries = {"a": classifier("otam", 3), "b": classifier("otam", wrong)}
        write_report(study_of(tmp_path, {}, entries), out)
        return {path.name: path.read_bytes() for path in out.glob("figures/*-*")}

    first, count = figures(out := tmp_path / "reports", 4), len(rendered)
    assert (figures(out, 4), rendered) == (first, [])
    (out / "figures/all-classes-confusion-a.pdf").write_bytes(b"edited by hand")
    assert (figures(out, 4), len(rendered)) == (first, 1)
    second = figures(out, 5)
    assert 0 < len(rendered) < count
    assert first != second == figures(tmp_path / "fresh", 5)


def test_a_perfect_score_is_printed_with_its_lower_bound():
    (scores,) = variant_scores(classifier("otam", 0))
    assert with_interval(scores["all"].accuracy) == "100.0 [96.9, 100.0]"


@pytest.mark.parametrize("has_fonts", [True, False])
def test_chinese_names_are_drawn_or_explained(tmp_path, monkeypatch, has_fonts):
    if not has_fonts:
        monkeypatch.setattr(drawing.font_manager, "findSystemFonts", list)
    study = study_of(tmp_path, {}, {"a": classifier("otam", 3)})
    painter, (comparison,) = drawing.Painter(study, tmp_path), study.comparisons
    if has_fonts and len(painter.families) == 1:
        pytest.skip("no installed font has Chinese")
    with warnings.catch_warnings(action="error", category=UserWarning), painter.styled():
        picture = confusion_picture(painter, comparison, comparison.named("a"))
    assert ("[1] 射箭" in picture.note) != has_fonts


def test_compare_puts_datasets_side_by_side(report, tmp_path, capsys):
    old = {"dataset": {"name": "old", "demo": False}, "all_classes": {}}
    old["results"] = {"net": {"3way-1shot": {"accuracy": 40, "ci95": 2}}}
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/metrics.json").write_text(json.dumps(old))
    compare([report.parent, tmp_path], tmp_path / "tables/both.csv")
    assert "| Test | Method | my clips | old | Mean |" in capsys.readouterr().out
    (both,) = [row for row in rows(tmp_path, "both") if row["Mean"]]
    here = metrics(report)["results"]["net"]["3way-1shot"]["accuracy"]
    assert (both["Test"], both["Method"], float(both["my clips"])) == ("3-way 1-shot", "net", here)
    assert float(both["Mean"]) == pytest.approx((here + 40) / 2)

    with pytest.raises(LowshotError, match=r"must end in \.csv, \.tex or \.md"):
        compare([report], tmp_path / "both.json")
    with pytest.raises(LowshotError, match="tables holds no results"):
        compare([tmp_path / "tables"])
    shutil.copy(report / "metrics.json", tmp_path / "reports")
    with pytest.raises(LowshotError, match="is not a full set"):
        compare([tmp_path])


@needs("pdflatex")
def test_the_latex_compiles_and_fits_the_page(report, tmp_path):
    long = Table("long", "Long", ["Clip", "N"], [[Cell(f"[{n}]"), Cell("-1")] for n in range(600)])
    long.rows[:20] = [[Cell("AVeryLongFileName" * 6 + ".mp4"), Cell("1")]] * 20
    tables = [path.read_text() for path in sorted(report.glob("tables/*.tex"))] + [as_latex(long)]
    body = "\\clearpage\n".join(tables)
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    command = [
        "pdflatex",
        "-no-shell-escape",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "paper",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300)
    log = done.stdout.decode(errors="replace")
    assert not done.returncode, log[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", log)
    assert "The CSV file has all 600" in body
    assert set(re.findall(r"lowshotchar{\w+}{(.)}", body)) == set("射箭")


_FAULTS = """() => {
  const width = document.documentElement.clientWidth;
  return [...document.querySelectorAll("th, td:not(:empty), img")].filter(element => {
    const box = element.getBoundingClientRect();
    return !box.width || box.left < 0 || box.right > width + 1
      || element.scrollWidth > element.clientWidth + 1;
  }).map(element => element.outerHTML.slice(0, 120));
}"""


def squeezed(text):
    return re.sub(r"\s", "", text)


@needs("chromium")
@needs("pdftotext")
def test_every_column_is_visible_wide_narrow_and_printed(report, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page()
        page.goto((report / "index.html").as_uri())
        assert page.locator("details:not([open])").count()
        page.pdf(path=tmp_path / "report.pdf", format="A4")
        page.evaluate("document.querySelectorAll('details').forEach(table => table.open = true)")
        for media, width in (("screen", 1280), ("screen", 768), ("screen", 390), ("print", 680)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate(_FAULTS) == [], width
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        tables = page.evaluate(
            "[...document.querySelectorAll('details')].map(table =>"
            " [...table.querySelectorAll('summary, th')].map(cell => cell.textContent))"
        )
        captions = page.locator("figcaption").all_text_contents()
        assert not page.locator("b").count()

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    pages = [squeezed(text) for text in run("pdftotext", "-raw", "report.pdf", "-").split("\f")]
    assert max(map(len, tables)) > 10  # One table is too wide for a single part.
    for title, *header in tables:
        following = "".join(pages).partition(squeezed(title))[2]
        assert all(squeezed(name) in following for name in header), title
    images = re.findall(r"^ *(\d+) +\d+ image", run("pdfimages", "-list", "report.pdf"), re.M)
    for caption, number in zip(captions, images, strict=True):
        assert squeezed(caption)[-30:] in pages[int(number) - 1], caption
