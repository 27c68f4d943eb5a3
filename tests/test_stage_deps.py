"""dvc.yaml must name all the code that a stage imports, or an edit would leave a stale out."""

import ast

import grimp
import pytest

from lowshot.workspace.params import read_yaml
from shell import ROOT

STAGES = {
    name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()
}


def deps(name):
    return [ROOT / dep.replace("${lib}", "pipeline/lowshot") for dep in STAGES[name]["deps"]]


# ingest always runs, and select must not run again for an edit of code.
@pytest.mark.parametrize(
    "name", [n for n, stage in STAGES.items() if n not in ("select", "ingest")]
)
def test_a_stage_depends_on_what_it_imports(name):
    graph = grimp.build_graph("lowshot", exclude_type_checking_imports=True, cache_dir=None)
    scripts = [ROOT / "stages" / f"{name}.py", ROOT / "stages" / "_stage.py"]
    nodes = [node for script in scripts for node in ast.walk(ast.parse(script.read_text()))]
    direct = {
        n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("lowshot")
    }
    modules = direct.union(*map(graph.find_upstream_modules, direct))
    files = [ROOT / "pipeline" / f"{module.replace('.', '/')}.py" for module in modules]
    assert [f for f in [*scripts, *files] if not any(map(f.is_relative_to, deps(name)))] == []


@pytest.mark.parametrize("name", ["download", "sample", "split", "features", "pose", "text"])
def test_extraction_depends_on_no_head(name):
    for package in ("heads", "training", "evaluation", "report"):
        folder = ROOT / "pipeline/lowshot" / package
        assert not [
            dep for dep in deps(name) if folder.is_relative_to(dep) or dep.is_relative_to(folder)
        ]
