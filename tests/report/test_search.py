"""A search's chart and table say what became of each candidate."""

import pandas as pd
import pytest

import leaklab
from leaklab.execution.results import Manifest, Result
from leaklab.report.answer import answer
from leaklab.report.charts import search
from leaklab.storage.folders import save_result

CANDIDATES = [
    ("cart", "leaf 25", "leaks", 0.8, 0.5, "The sensitive attribute leaks: 0.9.", False),
    ("cart", "leaf 100", "not cleared", 0.78, 0.53, "There are too few people.", False),
    ("mst", "ε 1", "passes", 0.75, 0.51, "", True),
    ("mst", "ε 0.3", "screened", 0.7, 0.505, "", False),
]


def searched(candidates=CANDIDATES, *, released=True, complete=True):
    columns = ["generator", "setting", "state", "score", "auc", "reason", "winner"]
    frames = {"candidates": pd.DataFrame(candidates, columns=columns)}
    if released:
        frames |= {"release": pd.DataFrame(), "release_file": pd.DataFrame({"csv": [b"a\n1\n"]})}
    data = {"search": {"metric": "utility", "real": 0.81, "chance": 0.5}}
    about = {"kind": "search", "name": "", "settings": {"max_auc": 0.55}, "complete": complete}
    return Result(Manifest(data=data, **about), frames)


@pytest.mark.parametrize(
    ("result", "outcome", "crossed"),
    [
        (searched(), "Released", [0.8, 0.78]),
        (searched(released=False), "Failed its confirming audit", [0.8, 0.78, 0.75]),
        (searched(released=False, complete=False), "In its confirming audit", [0.8, 0.78]),
    ],
)
def test_a_candidate_that_was_turned_down_is_crossed_out(result, outcome, crossed):
    (chart,) = search.charts(result)
    marks = {mark.name: mark for mark in chart.panels[0].marks}
    assert list(marks["Turned down"].y) == crossed and "A cross marks" in chart.caption
    assert marks["MST (private)"].labels[0] == f"MST (private, ε 1): {outcome}"
    assert search.table(result)["Outcome"][2] == outcome


def test_with_nothing_turned_down_there_is_no_cross():
    (chart,) = search.charts(searched(CANDIDATES[2:]))
    assert [mark.name for mark in chart.panels[0].marks] == ["MST (private)", "Chosen"]
    assert chart.caption.endswith("ones. Upper left is best.")


def test_a_name_has_one_pair_of_brackets():
    names = list(search.table(searched())["Candidate"])
    assert names[1:3] == ["Sequential trees (leaf 100)", "MST (private, ε 1)"]


def test_a_searchs_answer_has_its_warnings_and_says_when_it_is_outdated():
    result = searched(complete=False).amend(warnings=["Mind."], versions={"verdict step": 0})
    outdated, warning = answer(result).caveats
    assert outdated.startswith("This result is outdated") and warning == "Mind."


@pytest.mark.filterwarnings("ignore::leaklab.LeakLabWarning")
def test_a_saved_search_opens_with_its_release_and_candidates(tmp_path):
    save_result(searched(), tmp_path)
    opened = leaklab.load(tmp_path)
    assert opened.release is not None and len(opened.candidates) == 4
