"""The manual's links lead somewhere, and it names every param and method."""

import re

import pytest

from lowshot.datasets.params import DownloadParams
from lowshot.extraction.params import PoseParams, TextParams, VisualParams
from lowshot.finetuning.params import FinetuneParams
from lowshot.heads.lookup import head_named
from lowshot.heads.registry import HEADS
from lowshot.splits.folds import FoldParams
from lowshot.splits.methods import SplitParams
from lowshot.splits.plan import EpisodeParams
from lowshot.store.joined_file import JoinParams
from lowshot.training.params import TrainParams
from lowshot.workspace.presets import PRESETS
from shell import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [own.replace("`", "").replace(" ", "-") for own in headings]


def test_every_param_and_method_is_named():
    sections = [
        DownloadParams,
        SplitParams,
        VisualParams,
        PoseParams,
        JoinParams,
        TextParams,
        FinetuneParams,
    ]
    sections += [
        EpisodeParams,
        TrainParams,
        FoldParams,
        *(head_named(name).Options for name in HEADS),
    ]
    names = {*HEADS, *PRESETS, *(key for section in sections for key in section.model_fields)}
    assert not {name for name in names if not re.search(rf"[`.]{name}[`:]", TEXT)}
