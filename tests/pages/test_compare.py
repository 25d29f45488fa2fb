"""A study on Compare and Sweep: what the controls ask for, and what the result offers next."""

from dataclasses import replace

import pytest

from leaklab import Study
from leaklab.attacks import ATTACKS
from leaklab.generators import DEFAULT, GENERATORS
from leaklab.metrics.registry import METRICS
from leaklab.report.words import number
from tests.tables import ROLES, mean, people

MIA = "Membership inference (MIA)"


def study(**settings):
    return Study(**{"data": people(300), **ROLES, "n": 100, "m": 2000} | settings)


def test_the_membership_panel_follows_the_attack(visit, saved):
    name, result = saved(study(attacks=("mia", "dcr")))
    visitor = visit(study=name)
    [title] = (title for title in visitor.panels if "DCR" in title)
    assert number(mean(result, "dcr_auc", generator="cart")) in visitor.panels[title]
    assert MIA not in visitor.panels
    visitor.set("Attack", "mia")
    assert number(mean(result, "mia", generator="cart")) in visitor.panels[MIA]


def test_any_arm_is_the_baseline_with_nothing_run(visit, saved, submitted):
    name, _ = saved(study(generators=("cart", "independent")))
    visitor = visit(study=name).set("Baseline", "cart n=100 m=2000")
    assert "Against sequential trees" in visitor.panels["Utility"]
    assert not submitted


def test_one_click_runs_the_strongest_attack_with_room_for_it(visit, saved, submitted):
    name, _ = saved(study(generators="independent", n=240, m=240))
    visitor = visit(study=name)
    assert "Only weaker attacks ran" in visitor.text
    visitor.press("Run the strongest attack")
    assert [(work.attacks, work.n) for work in submitted] == [(("mia", "aia", "strongest"), (120,))]


def test_the_best_setting_is_confirmed_alone_on_a_new_seed(visit, saved, submitted):
    name, _ = saved(study(data=people(600), n=400, m=400, options={"cart": {"leaf": [1, 120]}}))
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
    assert MIA in visitor.panels
    assert visitor.find("Recompute")


def test_a_partial_result_is_marked_on_every_panel(visit, saved):
    name, _ = saved(study(attacks="mia"), complete=False)
    assert all(title.endswith(", partial") for title in visit(study=name).panels)


def test_new_registry_entries_appear_by_themselves(visit, saved, monkeypatch):
    attack = replace(ATTACKS["dcr"], name="toy_attack", title="A toy attack")
    monkeypatch.setitem(GENERATORS, "toy", replace(DEFAULT, name="toy", title="A toy generator"))
    monkeypatch.setitem(ATTACKS, attack.name, attack)
    for metric in attack.metrics:
        monkeypatch.setitem(METRICS, metric.name, metric)
    visitor = visit(data="adult")
    assert "A toy generator" in visitor["Generators"].options
    assert "A toy attack" in visitor["Attacks"].options
    name, _ = saved(study(generators="toy", attacks="toy_attack"))
    assert "A toy generator" in visit(study=name).panels["A toy attack: AUC"]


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
    assert len(visitor.charts) == 5
    assert "against sequential trees" in visitor.set("Baseline", "cart n=100 m=2000").text
