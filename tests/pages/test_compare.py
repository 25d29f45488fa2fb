"""A study on Compare and Sweep: what the controls ask for, and what the result offers next."""

from dataclasses import replace

import pytest

from leaklab import Study
from leaklab.attacks import ATTACKS
from leaklab.generators import DEFAULT, GENERATORS
from leaklab.metrics.registry import METRICS
from leaklab.report.words import number
from pages.widgets import running
from tests.tables import ROLES, mean, people

MIA, AIA = "Membership inference (MIA)", "Attribute inference (AIA)"
ADD = "Each attack that you add gets its own panel"


def study(**settings):
    return Study(**{"data": people(300), **ROLES, "n": 100, "m": 2000} | settings)


def test_an_added_attack_adds_a_panel_and_replaces_none(visit, saved):
    name, result = saved(study(attacks=("mia", "aia", "dcr")))
    visitor = visit(study=name)
    four = ["Utility", "Quality", MIA, AIA]
    assert visitor.charts == [*four[:3], "Closest record (DCR): AUC", AIA]
    assert f"mean {number(mean(result, 'mia', generator='cart'))}" in visitor.chart(MIA)
    assert "fold 5, split 5" in visitor.chart(MIA)
    assert visitor.set(ADD, []).charts == four
    assert "original" in visitor.set(ADD, ["aia"]).chart(visitor.charts[-1])


def test_the_original_is_narrowed_to_300_epochs_with_nothing_run(visit, store, submitted):
    result = store.result("original")
    visitor = visit(study="original").set("Only these settings: Epochs", ["300"])
    assert visitor.figures["Utility"]["layout"]["xaxis"]["tickvals"] == [0, 1]
    before, after = (
        number(mean(result, "strongest_auc", **arm))
        for arm in ({"generator": "identity"}, {"epochs": 300})
    )
    assert f"{before} real data → {after} CTGAN (fast), 300 epochs" in visitor.tiles["Membership"]
    assert "only a trace is left" in visitor.tiles["Membership"]
    assert not visitor.alarms
    assert "(MIA) of 0.54" in visitor.text
    assert not submitted


def test_fitted_axes_leave_out_a_chance_line_that_is_far_away(visit):
    def lowest(visitor, title):
        return visitor.figures[title]["layout"]["yaxis"]["range"][0]

    visitor = visit(study="first-look")
    assert lowest(visitor, "Utility") > 0.65 and "Chance: 0.50" in visitor.chart("Utility")
    assert lowest(visitor, MIA) < 0.5
    assert lowest(visitor.set("Fit axes", False), "Utility") < 0.5


def test_any_generator_is_the_baseline_with_nothing_run(visit, saved, submitted):
    name, _ = saved(study(generators=("cart", "independent"), attacks="mia"))
    visitor = visit(study=name, view="Numbers").set("Baseline", "cart n=100 m=2000")
    assert "sequential trees →" in visitor.tiles["Utility"]
    assert not submitted


def test_the_main_table_has_every_mark_that_its_caption_explains(visit, store):
    trees = next(arm for arm in store.result("first-look").summary["arm"] if "cart" in arm)
    lines = visit(study="first-look", view="Numbers").set("Baseline", trees).text.splitlines()
    table = next(line for line in lines if line.startswith("Generator Utility"))
    caption = lines[lines.index(table) + 1]
    assert "‡ marks a significant difference" in caption and "*‡ (0." in table
    assert caption.endswith("Bold marks the best generator.")


def test_one_click_runs_the_strongest_attack_with_room_for_it(visit, saved, submitted):
    name, _ = saved(study(n=240, m=240, attacks=("mia", "aia")))
    visitor = visit(study=name)
    assert "The strongest attack has not run" in visitor.text
    visitor.press("Run the strongest attack")
    assert [(work.attacks, work.n) for work in submitted] == [(("mia", "aia", "strongest"), (120,))]


def test_a_run_that_has_just_finished_needs_no_more_time(visit, store, monkeypatch):
    work = study(attacks="mia")
    before = store.estimate(work)
    store.run(work, jobs=1)
    monkeypatch.setattr(running, "estimate", lambda work: before)
    assert "Already computed" in visit(study=before.id).text


def test_the_best_setting_is_confirmed_alone_on_a_new_seed(visit, saved, submitted):
    name, _ = saved(
        study(data=people(600), n=400, m=400, attacks="mia", options={"cart": {"leaf": [1, 120]}})
    )
    visitor = visit(study=name, view="Trade-off")
    assert "leaf = 120" in next(line for line in visitor.text.splitlines() if "most useful" in line)
    visitor.press("Confirm with a new seed")
    assert [(work.options, work.seed) for work in submitted] == [({"cart": {"leaf": 120}}, 1)]


def test_sweep_draws_any_setting_and_two_as_a_heat_map(visit, saved):
    name, _ = saved(study(n=(50, 100), m=400, attacks="mia", options={"cart": {"leaf": [5, 50]}}))
    visitor = visit("sweep", study=name)
    assert visitor["Across"].options == ["N", "cart.leaf", "N × cart.leaf"]
    assert "against leaf" in visitor.set("Across", "cart.leaf").text
    assert "A framed cell" in visitor.set("Across", "n,cart.leaf").text
    assert "Utility against leakage" in visitor.charts


def test_a_list_of_a_generators_setting_makes_arms(visit, submitted):
    visit(data="adult", n="100", m="1000", **{"cart.leaf": ["25", "400"]}).press("Run")
    assert submitted == [Study(data="adult", n=100, m=1000, options={"cart": {"leaf": [25, 400]}})]


def test_an_outdated_result_opens_says_so_and_offers_to_recompute(visit, saved):
    name, _ = saved(study(attacks="mia"), versions={"judge step": 0})
    visitor = visit(study=name)
    assert "outdated: the judge step changed" in visitor.text
    assert MIA in visitor.charts
    assert visitor.find("Recompute")


def test_a_partial_result_shows_its_boxes_and_gives_no_verdict(visit, saved):
    name, _ = saved(study(attacks="mia"), complete=False)
    visitor = visit(study=name)
    assert {title.rpartition(", ")[2] for title in visitor.charts} == {"partial"}
    assert "no verdict yet" in visitor.text
    assert not visitor.tiles


def test_new_registry_entries_appear_by_themselves(visit, saved, monkeypatch):
    attack = replace(ATTACKS["dcr"], name="toy_attack", title="A toy attack")
    monkeypatch.setitem(GENERATORS, "toy", replace(DEFAULT, name="toy", title="A toy generator"))
    monkeypatch.setitem(ATTACKS, attack.name, attack)
    for metric in attack.metrics:
        monkeypatch.setitem(METRICS, metric.name, metric)
    visitor = visit(data="adult")
    assert "A toy attack (toy_attack)" in visitor.text
    assert "A toy generator" in visitor["Generators"].options
    assert "A toy attack" in visitor["Attacks"].options
    name, _ = saved(study(generators="toy", attacks="toy_attack"))
    assert "A toy generator" in visit(study=name).chart("A toy attack: AUC")


@pytest.mark.parametrize(
    ("address", "problem"),
    [
        ({"n": "60000"}, "N must be between 10 and 56,104"),
        ({"n": "many"}, "many"),
        ({"generators": "nothing"}, "Unknown generator"),
        ({"data": "/no/such/file.csv"}, "Unknown table"),
        ({"data": "adult", "label": "nope"}, "Unknown column 'nope'"),
        ({"data": "adult", "drop": "nope"}, "Unknown column 'nope'"),
        ({"preset": "nope"}, "Unknown preset 'nope'"),
    ],
)
def test_a_wrong_value_in_the_address_is_named_and_cannot_run(visit, address, problem):
    visitor = visit(**address)
    assert [problem in error for error in visitor.errors] == [True]
    assert visitor["Run"].disabled


def test_side_by_side_takes_two_tables_and_a_baseline(visit, saved):
    first, _ = saved(study(attacks="mia"))
    second, _ = saved(study(data=people(300, 1), attacks="mia"))
    visitor = visit("studies", view="Side by side", studies=[first, second])
    assert visitor.charts[:3] == ["Utility", "Quality", MIA]
    assert "against sequential trees" in visitor.set("Baseline", "cart n=100 m=2000").text


def test_a_wrong_value_hides_nothing_and_resets_nothing(visit, submitted):
    rows = "M, rows after repetition"
    visitor = visit(data="adult", n="200").set("Attacks", ["mia", "lira"]).set(rows, 100)
    assert "M = 100 is below N = 200" in visitor.errors[0]
    visitor.set(rows, 1000).press("Run")
    assert submitted == [Study(data="adult", n=200, m=1000, attacks=("mia", "lira"))]


def test_epochs_is_a_number_and_a_list_only_on_sweep(visit):
    address = {"data": "adult", "generators": "autoregressive"}
    assert visit(**address)["Epochs"].type == "number_input"
    assert visit("sweep", **address)["Epochs"].type == "multiselect"


def test_alabama_is_listed_as_the_original_and_as_a_download(visit):
    visitor = visit(data="adult")
    assert "Alabama 2018 (the original; a download)" in visitor["Table"].options
    visitor.set("Table", "acs-al-2018")
    assert visitor.find("Download the table") and not visitor.find("Run")


def test_sweep_answers_both_questions_and_reaches_ctgan_in_one_click(visit):
    visitor = visit("sweep").press("The CTGAN sweep")
    assert visitor.state.get("study") == "original-sweep"
    assert "To demonstrate a leak" in visitor.text and "To publish" in visitor.text
    assert "floor 0.7" in visitor.chart("Utility")
    assert "ANOVA p" in visitor.set("Boxplots and p-values", True).chart("Utility")


def test_studies_are_listed_with_their_scores_and_can_be_searched_and_sorted(visit, store):
    def listed(visitor):
        return [line for line in visitor.text.splitlines() if line.startswith("Shipped")]

    visitor = visit("studies", view="Examples")
    assert len(listed(visitor)) == len(store.examples())
    utility = number(mean(store.result("original"), "utility", generator="identity"))
    assert visitor.text.splitlines()[2].startswith(f"Utility {utility} →")
    assert "300 epochs" in visitor.text.splitlines()[1]
    assert len(listed(visitor.set("Search", "original massachusetts"))) == 2
    assert "original sweep" in listed(visitor.set("Order", "membership"))[0]


def test_a_targets_setting_is_a_list_like_a_generators(visit, submitted):
    visitor = visit(data="adult", n="100", m="1000", **{"forest.max_depth": ["2", "8"]})
    visitor.press("Run")
    assert [work.options for work in submitted] == [{"forest": {"max_depth": [2, 8]}}]


def test_wiretaps_weight_outlasts_a_change_of_loss(visit):
    visitor = visit("wiretap", weight="0.2").set("Privacy loss", "equalise")
    assert "weight 0.2 (equalise)" in visitor.text
