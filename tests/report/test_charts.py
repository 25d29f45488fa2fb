"""What each chart holds, before any library draws it."""

import pandas as pd
import pytest

import leaklab
from leaklab import InputError
from leaklab.report.arms import arm_groups, group_labels, main_group
from leaklab.report.charts import sweep as sweeps
from leaklab.report.charts.attacks import guesses_chart
from leaklab.report.charts.compare import (
    combined_chart,
    compare_chart,
    differences_table,
    side_by_side_chart,
    tradeoff_chart,
)
from leaklab.report.charts.sweep import epochs_chart
from leaklab.report.charts.synthetic import groups_chart
from leaklab.report.outline import chart_named, outline
from leaklab.report.selection import select
from tests.report.made import arm, made, sweep

REAL = arm("identity", utility=0.8, mia=0.8, dcr_auc=0.99)
CART = arm("cart", utility=0.78, mia=0.57, dcr_auc=0.7)
DEPTH = "forest.max_depth"


def mia_panel(result):
    return compare_chart(result, metrics=["mia"]).panels[0]


def main_chart(result, **choices):
    return chart_named(select(result, **choices), "compare")


def chance_lines(chart):
    return {panel.title: [round(rule.value, 3) for rule in panel.rules] for panel in chart.panels}


def test_a_panel_has_points_a_chance_line_and_a_p_value():
    panel = mia_panel(made(REAL, CART))
    assert panel.categories == ["Real data", "Sequential trees"]
    assert [len(box.values) for box in panel.marks] == [5, 5]
    assert [rule.value for rule in panel.rules] == [0.5]
    assert [(b.left, b.right, b.text, b.strong) for b in panel.brackets] == [
        (0, 1, "ANOVA p < 0.001", True)
    ]
    assert (panel.note, panel.marks[0].labels[1]) == ("Loss attack. 5 values per box", "fold 2")


def test_the_membership_panel_follows_the_chosen_attack():
    default, chosen = (main_chart(made(REAL, CART), attack=a).panels[1] for a in (None, "dcr"))
    assert (default.title, chosen.title) == (
        "Membership inference (MIA)",
        "Closest record (DCR): AUC",
    )
    assert chosen.marks[1].values.mean() == pytest.approx(0.7)


def test_the_aia_panel_shows_either_attack_and_says_which():
    result = made(*(arm(name, aia=0.55, aia_strong=0.6) for name in ("identity", "cart")))
    tuned, original = (main_chart(result, attribute=one).panels[0] for one in (None, "aia"))
    assert tuned.note.startswith("Tuned attack") and original.note.startswith(
        "The original study's"
    )
    assert original.marks[1].values.mean() == pytest.approx(0.55)
    with pytest.raises(InputError, match="Unknown attribute attack that ran 'x'"):
        result.plot(attribute="x")


def test_a_sweep_over_n_marks_the_floor_both_choices_and_the_optimum():
    aucs = {500: 0.65, 5000: 0.5}
    arms = [arm("cart", n=n, utility=0.75, label_fidelity=0.8, dcr_auc=a) for n, a in aucs.items()]
    limits = {"arm": [one[0].name for one in arms], "attack": "dcr", "limit": [0.66, 0.55]}
    real = [arm("identity", n=n, utility=0.8) for n in aucs]
    result = made(*real, *arms, frames={"share_limit": pd.DataFrame(limits)})
    utility, leak = sweeps.sweep_chart(result, metrics=["utility"]).panels
    assert [(rule.label, rule.value) for rule in utility.rules[1:]] == [
        ("floor 0.7", 0.7),
        ("demonstrate", 500),
        ("publish", 5000),
    ]
    assert (list(leak.marks[-1].x), list(leak.marks[-1].y)) == ([500, 5000], [0.66, 0.55])
    assert leak.marks[-1].name == "Sequential trees: optimum"
    boxes = sweeps.sweep_chart(result, metrics=["utility"], boxes=True).panels[0]
    assert [(b.left, b.right, b.text) for b in boxes.brackets] == [
        (0, 1, "ANOVA p < 0.001"),
        (2, 3, "ANOVA p < 0.001"),
    ]


def test_along_a_targets_setting_overfitting_stands_above_the_attacks():
    scores = {2: (0.76, 0.5), 30: (0.99, 0.8)}
    arms = (
        arm("identity", utility=0.75, utility_members=u, gap=u - 0.75, mia=mia, **{DEPTH: depth})
        for depth, (u, mia) in scores.items()
    )
    utility, gap, leak = sweeps.sweep_chart(made(*arms), DEPTH).panels
    assert {line.name: list(line.y) for line in utility.marks} == {
        "Real data": pytest.approx([0.75, 0.75]),
        "Real data, on members": pytest.approx([0.76, 0.99]),
    }
    assert gap.title == "Overfitting gap" and list(leak.marks[0].y) == pytest.approx([0.5, 0.8])


def test_census_columns_go_by_their_meaning(real):
    result = real("classes")
    named = result.amend(data=result.manifest.data | {"descriptions": {"town": "Home town"}})
    assert named.plot("columns", columns="town").axes[0].get_title("left").startswith("Home town")


def test_a_pooled_bin_is_drawn_no_taller_for_being_wide():
    bins = {"arm": REAL[0].name, "low": [0, 0.2], "high": [0.2, 1], "protected": [20, 80]}
    result = made(REAL, frames={"guesses": pd.DataFrame(bins | {"others": [60, 40]})})
    protected, others = guesses_chart(result).panels[0].marks
    assert list(protected.heights) == pytest.approx([0.01] * 100)
    assert list(others.heights) == pytest.approx([0.03] * 20 + [0.005] * 80)


def test_a_report_shows_the_strongest_attack_beside_the_usual_one():
    titles = [panel.title for panel in outline(made(REAL, CART)).charts[0].panels]
    assert titles == ["Utility", "Membership inference (MIA)", "Closest record (DCR): AUC"]


def test_unfinished_boxes_are_marked_and_untested():
    panel = mia_panel(made(REAL, arm("cart", mia=0.57, folds=2), complete=False))
    assert "partial" in panel.title
    assert panel.categories[1] == "Sequential trees, 2/5 folds"
    assert not panel.brackets


def test_a_defended_arm_keeps_its_colour_and_is_hollow():
    _, plain, hollow = mia_panel(made(REAL, CART, arm("cart", mia=0.55, defence="ppan"))).marks
    assert hollow.name.startswith("Sequential trees + ")
    assert hollow.style.colour == plain.style.colour
    assert hollow.style.hollow and not plain.style.hollow


def test_variants_of_one_generator_differ_in_greyscale():
    boxes = mia_panel(made(REAL, *(arm("cart", mia=0.6, leaf=leaf) for leaf in (1, 2, 3)))).marks
    for trait in ("marker", "dash", "hatch"):
        assert len({getattr(box.style, trait) for box in boxes[1:]}) == 3


def test_chance_follows_the_classes_and_the_groups(real):
    lines = chance_lines(compare_chart(real("classes")))
    assert (lines["Utility"], lines["Attribute inference (AIA)"]) == ([0.333], [0.25])
    groups = groups_chart(real("classes"))
    assert len(groups.panels[0].categories) == 4
    assert chance_lines(groups)["Attribute guessed"] == [0.25]


def test_a_number_is_scored_by_r_squared_and_no_attribute_has_no_panel(real):
    chart = compare_chart(real("number"))
    assert list(chance_lines(chart)) == ["Utility", "Quality", "Membership inference (MIA)"]
    assert (chart.panels[0].y.label, chance_lines(chart)["Utility"]) == ("R²", [0])
    assert "Utility is R², with chance at 0.000" in real("number").to_latex()
    assert not {"groups", "attribute-guesses"} & set(real("number").figures)


def test_an_own_tables_two_sizes_say_which_is_which():
    result = made(*(arm("identity", mia=0.7, n=200, m=m) for m in (200, 4000)))
    assert list(arm_groups(result)) == [
        "N = 200, M = 200 (as you would train)",
        "N = 200, M = 4,000 (stress test)",
    ]
    assert list(group_labels(result).values()) == list(arm_groups(result))


def test_a_sweep_over_n_has_a_line_per_generator_in_order():
    pairs = ((generator, n) for generator in ("identity", "cart") for n in (5000, 500))
    result = made(*(arm(generator, mia=0.9 - n / 1e5, n=n) for generator, n in pairs))
    assert sweeps.sweep_axes(result) == ["n"]
    assert main_group(result) == "N = 5,000, M = 100,000"
    assert sorted(group_labels(result).values()) == ["N = 5,000", "N = 500"]
    panel = sweeps.sweep_chart(result, metrics=["mia"]).panels[0]
    assert panel.x.log
    assert [(line.name, list(line.x)) for line in panel.marks] == [
        ("Real data", [500, 5000]),
        ("Sequential trees", [500, 5000]),
    ]
    assert list(panel.marks[1].y) == pytest.approx([0.895, 0.85])


@pytest.mark.parametrize(
    ("axis", "generator"), [("epochs", "ctgan-fast"), ("epsilon", "dp"), ("cart.leaf", "cart")]
)
def test_real_data_is_a_level_line_along_a_generators_own_axis(axis, generator):
    key = axis.removeprefix("cart.")
    result = made(REAL, *(arm(generator, mia=0.5, **{key: value}) for value in (1, 5, 20)))
    assert sweeps.sweep_axes(result) == [axis]
    level, line = sweeps.sweep_chart(result, axis, metrics=["mia"]).panels[0].marks
    assert (list(level.x), list(level.y)) == ([1, 20], pytest.approx([0.8, 0.8]))
    assert list(line.x) == [1, 5, 20]


def test_two_axes_make_a_heat_map_that_frames_the_leaks():
    result = sweep()
    assert sweeps.heat_axes(result) == [("n", "cart.leaf")]
    grid = sweeps.heat_chart(result, "n", "cart.leaf", metrics=["mia"]).panels[0].picture
    assert (grid.columns, grid.rows) == (["500", "5,000", "25,000"], ["400", "100", "25"])
    assert grid.texts[2] == ["0.61", "0.57", "0.56"]
    assert (grid.strong[0], grid.strong[2][:2]) == ([False] * 3, [True, True])


def test_the_trade_off_has_both_intervals_labels_and_rings_round_the_best():
    scores = {25: (0.79, 0.8), 100: (0.78, 0.6), 400: (0.7, 0.65)}
    trees = (arm("cart", utility=u, mia=0.5, dcr_auc=d, leaf=k) for k, (u, d) in scores.items())
    real, line, rings = tradeoff_chart(made(REAL, *trees)).panels[0].marks
    assert (real.printed, list(real.x)) == (["Real data"], pytest.approx([0.99]))
    assert line.printed == ["leaf = 25", "leaf = 100", "leaf = 400"]
    assert list(line.x) == pytest.approx([0.8, 0.6, 0.65])
    assert (line.x_high[0], line.low[0]) == pytest.approx((0.8098, 0.7802), abs=1e-4)
    assert list(rings.y) == pytest.approx([0.79, 0.78])
    assert tradeoff_chart(made(REAL)) is None
    assert "tradeoff" in made(REAL, CART).figures


def test_epochs_stand_beside_the_losses_of_members_and_non_members():
    utility, leak, losses = epochs_chart(sweep()).panels
    assert [line.name for line in utility.marks] == ["Real data", "Autoregressive network"]
    assert list(leak.marks[1].y) == pytest.approx([0.5025, 0.5525, 0.74])
    assert [line.name for line in losses.marks] == ["Members' loss", "Non-members' loss"]
    assert epochs_chart(made(REAL, CART)) is None


def test_several_results_get_a_panel_each_and_list_what_differs():
    first = made(REAL, CART, name="One", settings={"seed": 1})
    second = made(REAL, CART, name="Two", settings={"seed": 2}, data={"title": "other.csv"})
    table = differences_table([first, second])
    assert list(table.columns) == ["Setting", "A: One", "B: Two"]
    assert table.values.tolist() == [["Seed", "1", "2"]]
    assert [p.title for p in combined_chart([first, second]).panels] == ["staff.csv", "other.csv"]
    panel = side_by_side_chart([first, second], [None, [REAL[0].name]]).panels[1]
    assert panel.categories == ["A: Real data", "A: Sequential trees", "B: Real data"]


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(InputError, match="Unknown generator 'nope'"):
        compare_chart(made(REAL), ["nope"])
    with pytest.raises(InputError, match="Unknown axis 'epochs'"):
        sweeps.sweep_chart(made(REAL), "epochs")
    with pytest.raises(InputError, match="Only studies and audits"):
        leaklab.combine(made(REAL), made(REAL, kind="wiretap"))


@pytest.mark.parametrize(("aucs", "line"), [((0.53, 0.53), "publish"), ((0.7, 0.6), "demonstrate")])
def test_a_sweeps_caption_explains_only_its_own_lines_and_admits_a_trace(aucs, line):
    useful = {"utility": 0.75, "label_fidelity": 0.8}
    arms = [arm("cart", n=n, dcr_auc=auc, **useful) for n, auc in zip((50, 500), aucs, strict=True)]
    real = [arm("identity", n=n, utility=0.8) for n in (50, 500)]
    caption = sweeps.sweep_chart(made(*real, *arms)).caption
    assert caption.count("The line") == 1 and f"The line '{line}'" in caption
    assert ("only a trace" in caption) == (line == "publish")


def test_several_results_draw_the_chosen_attribute_attack():
    result = made(arm("identity", aia=0.6, aia_strong=0.7))
    (panel,) = chart_named(select([result, result], attribute="aia"), "side-by-side").panels
    assert [box.values.mean() for box in panel.marks] == pytest.approx([0.6, 0.6])


def test_results_side_by_side_count_their_values_only_if_they_agree():
    five, ten = made(REAL), made(arm("identity", utility=0.8, mia=0.8, folds=10))
    assert side_by_side_chart([five, five]).panels[1].note == "Loss attack. 5 values per box"
    assert side_by_side_chart([five, ten]).panels[1].note == "Loss attack"
