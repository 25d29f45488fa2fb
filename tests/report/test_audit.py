"""What is said and drawn of an audit: with a leak, with none found, and where it cannot say."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from leaklab import InputError
from leaklab.report.answer import answer
from leaklab.report.charts import audit
from leaklab.report.export.html import ethics_page
from leaklab.report.outline import outline
from tests.report.made import arm, made

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


def everything_said(result):
    shown = outline(result)
    tables = [shown.table, *(table for part in shown.sections for table in part.tables)]
    parts = [table.frame() for table in tables]
    parts += [text for part in shown.sections for text in part.sentences]
    return " ".join(part if isinstance(part, str) else part.to_csv() for part in parts)


@pytest.mark.parametrize(
    ("name", "verdict", "tone", "label"),
    [
        ("copied", "fail", "leak", "leak found"),
        ("identifiers", "fail", "leak", "leak found"),
        ("one file", "fail", "leak", "leak found"),
        ("fresh", "pass", "clear", "none found"),
        ("shifted", "review", "caution", "cannot say"),
        ("no holdout", "review", "caution", "cannot say"),
    ],
)
def test_the_verdict_leads_and_travels_with_the_table(real, name, verdict, tone, label):
    result, top = real(name), answer(real(name))
    assert (top.verdict, top.tone, top.text) == (verdict, tone, result.verdict["reason"])
    assert top.advice == result.verdict["advice"]
    assert result.table()["Membership leak"].iloc[-1] == label
    assert f"The audit's verdict is {verdict}." in result.to_latex()
    assert not re.search(r"\b([\d.]+%?) to \1\b(?![.\d])", everything_said(result) + top.text)


@pytest.mark.parametrize("name", ["shifted", "no holdout"])
def test_an_audit_that_cannot_tell_never_says_that_none_was_found(real, name):
    assert not re.search("none found|no leak is found|found nothing", everything_said(real(name)))


def test_finding_none_shows_the_detection_curve(real):
    result = real("fresh")
    panel = audit.detection_chart(result).panels[0]
    assert [line.name for line in panel.marks] == list(audit.PLANTED.values())
    assert [rule.value for rule in panel.rules] == [0.9, result.verdict["detection_limit"]]
    assert outline(result).charts[0].name == "detection"
    assert audit.detection_table(result).iloc[0].tolist() == ["0.5%", "0 of 20", "0 of 20"]
    assert audit.detection_chart(real("shifted")) is None


@pytest.mark.parametrize(
    ("name", "singling", "linking"),
    [
        (
            "copied",
            "against 0% of non-members. That difference is a leak.",
            "That difference is a leak.",
        ),
        ("fresh", "This test found nothing.", "This test found nothing."),
        ("shifted", "cannot say whether that is a leak.", "cannot say whether that is a leak."),
        ("identifiers", "This test found nothing.", "This test found nothing."),
        ("no holdout", "how much of that is coincidence.", "was not measured: it needs a holdout."),
    ],
)
def test_the_three_risks(real, name, singling, linking):
    said = audit.risks_sentences(real(name))
    assert [text.split()[0].strip(":") for text in said] == ["Singling", "Linking", "Inference"]
    assert said[0].endswith(singling) and said[1].endswith(linking) and linking in said[2]


def test_inference_says_in_how_many_columns(real):
    assert audit.risks_sentences(real("copied"))[2].endswith("the worst of 5 columns.")
    table = audit.risks_table(real("copied")).set_index("Risk")
    assert table.loc["Singling out", "Members"] == "99.8% (399 of 400)"


def test_carriers_are_only_named_where_a_leak_is_found(real):
    assert "comes from 'skill', 'age' and" in audit.attribution_sentence(real("copied"))
    assert audit.attribution_chart(real("copied")).panels[0].categories[0] == "skill"
    assert audit.attribution_table(real("copied"))["Column"][0] == "skill"
    for name in ("fresh", "identifiers", "shifted", "no holdout"):
        assert audit.attribution_sentence(real(name)) == ""
        assert audit.attribution_chart(real(name)) is None
        assert audit.attribution_table(real(name)).empty


def test_only_the_excess_over_strangers_counts_as_an_attribute_leak(real):
    fresh = real("fresh")
    assert audit.attribute_sentence(fresh).endswith("This test found nothing.")
    assert audit.attribute_chart(fresh).panels[0].categories[0] == "Strangers' rows"
    assert audit.attribute_sentence(real("shifted")) == ""
    tests = fresh.frames["leaks"]
    found = tests.assign(p_corrected=tests["p_corrected"].mask(tests["kind"] == "attribute", 0))
    leaky = type(fresh)(fresh.manifest, {**fresh.frames, "leaks": found})
    assert audit.attribute_sentence(leaky).endswith("That difference is a small leak.")


def test_fidelity(real):
    likeness, utility = audit.fidelity_sentences(real("copied"))
    assert "scores 1.000" in likeness and "That is above" in likeness
    assert re.search(r"score of (0\.\d+) .* The real table gives \1", utility)
    likeness, utility = audit.fidelity_sentences(real("no holdout"))
    assert "That is below" in likeness
    assert utility == "Utility was not measured: it needs a label and a holdout."


def test_the_ethics_page_has_all_that_a_board_asks(real):
    result = real("copied")
    page = ethics_page(result)
    parts = [
        "fail<",
        "What to do",
        "Singling out",
        "Linking",
        "Inference",
        "likeness",
        "not tested",
    ]
    assert [page.index(part) for part in parts] == sorted(map(page.index, parts))
    for file in result.manifest.data["files"].values():
        assert file["name"] in page and file["sha256"] in page
    assert "None was given." in ethics_page(real("no holdout"))
    with pytest.raises(InputError, match="Only an audit"):
        ethics_page(made(arm("identity", mia=0.8)))


@pytest.mark.skipif(not (CHROMIUM and shutil.which("pdfinfo")), reason="needs Chromium and poppler")
@pytest.mark.parametrize("wordy", [False, True])
def test_the_ethics_page_prints_on_one_sheet(real, tmp_path, wordy):
    result = real("copied")
    if wordy:
        long = [f"{place}: " + "Some <b>wide</b> WORDS about it. " * 30 for place in range(9)]
        verdict = result.verdict | {"reason": long[0], "evidence": long, "not_tested": long}
        result = result.amend(name="n" * 200, warnings=long[1:], verdict=verdict)
    (tmp_path / "page.html").write_text(ethics_page(result), "utf-8")
    flags = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", "--print-to-pdf=page.pdf"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    subprocess.run([CHROMIUM, *flags, "page.html"], cwd=tmp_path, capture_output=True, check=True)
    about = subprocess.check_output(["pdfinfo", tmp_path / "page.pdf"], text=True)
    assert re.search(r"Pages: +(\d+)", about)[1] == "1"
    assert "<b>wide" not in ethics_page(result)


def test_rare_values_are_named_only_if_they_carry_the_leak(real):
    result = real("copied")

    def said(**changes):
        attribution = result.frames["carriers"].head(1).assign(**changes)
        changed = type(result)(result.manifest, {**result.frames, "carriers": attribution})
        return audit.attribution_sentence(changed)

    assert said(value="over 3") == "People are most exposed by rare values of 'skill' (over 3)."
    assert said(share=0) == ""


def test_risks_of_whole_histories_are_not_drawn_as_inferred_columns():
    lines = [("linking", ""), ("linking", "whole histories"), ("inference", "age")]
    risks = pd.DataFrame(lines, columns=["risk", "column"])
    for side in ("members", "non_members"):
        risks[[side, f"{side}_found", f"{side}_total"]] = 0.1, 10, 100
    chart = audit.risks_chart(made(arm("identity", utility=0.8), frames={"risks": risks}))
    assert [(panel.title, panel.categories) for panel in chart.panels] == [
        ("Linking", ["Linked", "Linked, whole histories"]),
        ("Inference of each column", ["age"]),
    ]
