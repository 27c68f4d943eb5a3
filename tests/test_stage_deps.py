"""A stage must depend on all the code that it imports, and on no other.

grimp, which lowshot itself does not use, says what each one imports.
"""

import ast
import json
import shutil
import sys

import grimp
import pytest

from lowshot.workspace.code import STAGES, Code, write_code_hashes
from lowshot.workspace.params import Params, read_yaml
from shell import ROOT

LIBRARY = ROOT / "pipeline/lowshot"
DVC = {
    name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()
}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("lowshot", exclude_type_checking_imports=True, cache_dir=None)


def imported_by(stage, graph):
    scripts = {ROOT / "stages" / f"{stage}.py", ROOT / "stages" / "_stage.py"}
    nodes = [node for script in scripts for node in ast.walk(ast.parse(script.read_text()))]
    direct = {
        n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module in graph.modules
    }
    modules = direct.union(*map(graph.find_upstream_modules, direct)) - {"lowshot.heads.registry"}
    files = (ROOT / "pipeline" / f"{module.replace('.', '/')}.py" for module in modules)
    return scripts | {file for file in files if file.exists()}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_what_it_imports_and_on_no_other_module(stage, graph):
    code = Code([ROOT / "stages", ROOT / "pipeline"])
    hashed = {
        file
        for file in code.used_by(code.files_of(stage))
        if file.suffix == ".py" and not file.name.endswith(("__init__.py", "_worker.py"))
    }
    assert hashed == imported_by(stage, graph)
    keys = next(
        p["artifacts/code.json"] for p in DVC[stage]["params"] if "artifacts/code.json" in p
    )
    assert f"stages.{stage}" in keys
    assert not [dep for dep in DVC[stage]["deps"] if not dep.startswith("artifacts/")]


def test_download_lists_what_it_imports_and_nothing_else(graph):
    listed = [ROOT / dep.replace("${lib}", "pipeline/lowshot") for dep in DVC["download"]["deps"]]
    listed, files = listed[1:], imported_by("download", graph)
    assert [file for file in files if not any(map(file.is_relative_to, listed))] == []
    assert [dep for dep in listed if not any(file.is_relative_to(dep) for file in files)] == []
    assert not any(map((LIBRARY / "pose/statistics.py").is_relative_to, listed))


def test_the_library_has_no_import_circle(graph):
    circles = [
        m
        for m in graph.modules
        if any(graph.chain_exists(n, m) for n in graph.find_modules_directly_imported_by(m))
    ]
    assert circles == []


@pytest.fixture
def stale_after(tmp_path, monkeypatch):
    """The keys of code.json that an edit of a file changes."""
    for name in ("pipeline", "stages"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "pipeline/mine.py").write_text("from parts import helper\n")
    (tmp_path / "pipeline/parts").mkdir()
    (tmp_path / "pipeline/parts/helper.py").write_text("from .deeper import x\n")
    (tmp_path / "pipeline/parts/deeper.py").write_text("x = 1\n")
    entries = {"vae": "ss-cada-vae", "protos": "prototypes", "mine": "mine:Mine"}
    sections = {"experiments": {name: {"method": method} for name, method in entries.items()}}
    sections["classifiers"] = {"kernel": {"method": "pose-kernel"}, "wti": {"method": "wti"}}
    (tmp_path / "params.yaml").write_text(json.dumps(sections))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))

    def hashes():
        write_code_hashes(Params(), out := tmp_path / "code.json")
        record = json.loads(out.read_text())
        return {(k, v) for s in ("stages", *sections) for k, v in record[s].items()}

    def edit(name):
        before = hashes()
        with (tmp_path / "pipeline" / name).open("a") as file:
            file.write("\n")
        return {key for key, _ in hashes() - before}

    return edit


def test_an_edit_makes_only_its_own_stages_stale(stale_after):
    assert stale_after("lowshot/heads/cada_vae/gaussians.py") == {"vae"}
    assert stale_after("lowshot/heads/prototypes.py") == {"protos"}
    assert stale_after("lowshot/heads/registry.py") == set()
    assert stale_after("parts/deeper.py") == {"mine"}
    assert stale_after("lowshot/evaluation/intervals.py") == {"report"}
    assert stale_after("lowshot/report/templates/index.html") == {"report"}
    assert stale_after("lowshot/pose/statistics.py") == {"kernel"}
    assert "text" in stale_after("lowshot/extraction/prompts.json")
    assert "pose" in stale_after("lowshot/encoders/pose/openpose_worker.py")
