"""The docs quote the shipped results as they are, and their links lead somewhere.

After a result is remade, each failure gives the words that its page should now have.
"""

import re
from functools import cache
from pathlib import Path

import pytest

from leaklab import Study
from leaklab.report.arms import arms_of
from leaklab.storage import precomputed_grid as grid
from leaklab.storage.folders import result_in
from leaklab.study.findings.kinds import Figure, finding
from tests.tables import compute

ROOT = Path(__file__).parents[1]
README, RESULTS, LESSON = "README.md", "docs/results.md", "docs/teaching.md"
AUC, STATE = "strongest_auc", "state"
FULL = "n=5000 m=100000"
REAL, TREES, CTGAN = f"identity {FULL}", f"cart {FULL}", f"ctgan-fast {FULL} epochs="
NETWORK, PPAN = f"autoregressive {FULL} epochs=", f"{REAL} defence=ppan"
REPEATS = ["identity n=500 m=500", "identity n=500 m=5000"]
PRIVATE = [f"dp {FULL} epsilon=1", "dp n=500 m=100000 epsilon=1"]
SWEPT = [f"ctgan-fast n={n} m=100000 epochs=50" for n in (100, 200, 500, 1000, 5000, 25000)]
EPOCHS = [f"autoregressive n=1000 m=20000 epochs={epochs}" for epochs in (1, 20)]
DIAL = None


@cache
def shipped(study):
    return grid.read(study) if study in grid.names() else result_in(ROOT / "cache/examples" / study)


def arm_named(study, name):
    study = study or grid.Place(*map(int, re.findall(r" [nm]=(\d+)", name))).name
    return next(arm for arm in arms_of(shipped(study)) if arm.name == name)


def assert_says(page, words):
    says_it = words in " ".join((ROOT / page).read_text("utf-8").split())
    assert says_it, f"{page} should say: {words}"


def row(page, head, study, arms, metrics):
    return page, f"| {head} |" + " # |" * len(arms) * len(metrics), study, arms, metrics


QUOTED = [
    *(
        row(README, head, "first-look", [arm], ["utility", "mia", AUC])
        for head, arm in [
            ("Real data", REAL),
            ("Sequential trees", TREES),
            ("CTGAN, 20 epochs", f"{CTGAN}20"),
        ]
    ),
    *(
        row(
            RESULTS,
            head,
            "original",
            [arm],
            ["utility", "quality", "mia", "aia_strong", AUC, STATE],
        )
        for head, arm in [
            ("Real data", REAL),
            ("50 epochs", f"{CTGAN}50"),
            ("300 epochs", f"{CTGAN}300"),
        ]
    ),
    *(
        row(RESULTS, head, "original-sweep", SWEPT, [metric])
        for head, metric in [
            ("Utility", "utility"),
            ("Loss attack", "mia"),
            ("Strongest: AUC", AUC),
        ]
    ),
    *(
        row(
            RESULTS,
            f"`{name}`",
            "census-generators",
            [f"{name} n=1000 m=20000{epochs}"],
            ["utility", "mia", AUC, STATE],
        )
        for epochs, names in [
            ("", ["identity", "cart", "independent", "disjoint"]),
            (" epochs=20", ["autoregressive", "diffusion", "ctgan"]),
        ]
        for name in names
    ),
    *(
        ("docs/release.md", "| # | # |", "defence", [REAL + defence], ["utility", "aia_strong"])
        for defence in ("", " defence=ppan", " defence=ppan-score", " defence=quantile")
    ),
    (RESULTS, "from a utility of # to #", "along-epochs", EPOCHS, ["utility"]),
    (RESULTS, "from an AUC of # to #", "along-epochs", EPOCHS, [AUC]),
    *(
        (LESSON, words, study, arms, [metric])
        for words, study, arms, metric in [
            (
                "# to # with CTGAN, and is # with trees",
                DIAL,
                [REAL, f"{CTGAN}50", TREES],
                "utility",
            ),
            ("the gap falls from # to #", DIAL, [REAL, TREES], "gap"),
            ("the loss attack falls from # to #", DIAL, [REAL, TREES], "mia"),
            ("# with trees, and a trace with CTGAN: #", DIAL, [TREES, f"{CTGAN}50"], AUC),
            ("and a # with CTGAN", DIAL, [f"{CTGAN}50"], STATE),
            ("where it reaches #", DIAL, SWEPT[:1], AUC),
            ("1. The attack goes from # to #", grid.LESSON, REPEATS, "mia"),
            ("its utility goes from # to #", grid.LESSON, REPEATS, "utility"),
            (
                "2. The attack goes from # to #",
                grid.LESSON,
                [f"{arm} target=logistic" for arm in REPEATS],
                "mia",
            ),
            ("an AUC of # to #", DIAL, [TREES, "cart n=5000 m=5000"], AUC),
            ("Real data stays at #", DIAL, ["identity n=5000 m=5000"], AUC),
            ("Utility goes from # to #, while", DIAL, [f"{NETWORK}1", f"{NETWORK}20"], "utility"),
            ("strongest attack goes from # to #", DIAL, [f"{NETWORK}1", f"{NETWORK}20"], AUC),
            (
                "# at N = 5,000, where real data has #, and # at",
                DIAL,
                [PRIVATE[0], REAL, PRIVATE[1]],
                "utility",
            ),
            ("earn # for quality", grid.SHUFFLED, [f"independent {FULL}"], "quality"),
            ("and # for utility", grid.SHUFFLED, [f"independent {FULL}"], "utility"),
            ("Attribute inference falls from # to #", "defence", [REAL, PPAN], "aia_strong"),
            ("and utility stays near #", "defence", [REAL], "utility"),
            ("and utility stays near #", "defence", [PPAN], "utility"),
        ]
    ),
]


@pytest.mark.parametrize(("page", "words", "study", "arms", "metrics"), QUOTED)
def test_each_figure_is_a_shipped_one(page, words, study, arms, metrics):
    digits = 2 if page == LESSON else 3
    values = [
        arm.findings.membership.state if metric == STATE else f"{arm.mean(metric):.{digits}f}"
        for arm in (arm_named(study, name) for name in arms)
        for metric in metrics
    ]
    assert_says(page, words.replace("#", "{}").format(*values))


def test_the_interval_of_the_original_loss_attack():
    score = arm_named("original", f"{CTGAN}300").score("mia")
    assert_says(RESULTS, f"interval of {score['ci_low']:.3f} to {score['ci_high']:.3f}")


def test_eve_with_a_better_channel():
    frames = shipped("wiretap").frames
    [point] = frames["tradeoff"].query("loss == 'cross-entropy' and weight == 0.03").itertuples()
    channels = frames["channels"].query(f"point == {point.point}").set_index("eve_snr_db")
    better = channels.loc[point.eve_snr_db + 15, "eve_accuracy"]
    assert_says(LESSON, f"Her accuracy rises from {point.eve_accuracy:.0%} to {better:.0%}")


@pytest.mark.parametrize("name", PRIVATE)
def test_a_private_table_hides_membership_but_not_the_attribute(name):
    findings = arm_named(DIAL, name).findings
    assert findings.membership.state == "none found" and findings.attribute.found


def test_exercise_10_the_largest_leaves_hide_the_leak_only_from_the_loss_attack(paths):
    sizes, options = {"n": 500, "m": 5_000}, {"cart": {"leaf": 400}}
    result = compute(Study(**sizes, options=options, attacks=["mia", "strongest"]), paths)
    p = (
        result.frames["leaks"]
        .query("arm.str.startswith('cart')")
        .set_index("metric")["p_corrected"]
    )
    assert p["strongest_auc"] < 0.01 < p["mia"]


def test_exercise_11_tracing_finds_a_leak_in_shuffled_columns(paths):
    result = compute(Study(n=1_000, generators="independent", attacks="tracing"), paths)
    assert arms_of(result)[-1].findings.membership.found


def test_the_readmes_audit_has_the_verdicts_own_words():
    quoted = re.search(r"(\S+) \(95% interval (\S+) to (\S+);", (ROOT / README).read_text("utf-8"))
    figure = Figure("strongest_auc", "strongest", *map(float, quoted.groups()))
    found = finding("auc", figure, tolerance=0.55)
    assert_says(README, f"FAIL: {found.sentence} What to do: {found.advice}")


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
