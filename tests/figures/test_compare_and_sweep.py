import pytest

from leaklab.base.errors import InputError
from leaklab.figures.arms import arm_groups, group_labels, main_group
from leaklab.figures.charts import sweep
from leaklab.figures.charts.compare import compare_chart
from leaklab.figures.charts.side_by_side import differences_table, side_by_side_chart
from tests.figures.made import against, arm, made

REAL = arm("identity", 0.8, leak_p=1e-6)
CART = arm("cart", 0.57, leak_p=1e-4, test=against(-0.23, 1e-9))


def mia_panel(result):
    return compare_chart(result, metrics=["mia"]).panels[0]


def test_a_panel_has_points_a_chance_line_and_a_p_value():
    panel = mia_panel(made(REAL, CART))
    assert panel.categories == ["identity (real)", "cart"]
    assert [len(box.values) for box in panel.marks] == [5, 5]
    assert [rule.value for rule in panel.rules] == [0.5]
    assert [(b.left, b.right, b.text, b.strong) for b in panel.brackets] == [
        (0, 1, "p < 0.001", True)
    ]


def test_unfinished_boxes_are_marked_and_untested():
    young = arm("cart", 0.57, folds=2, test=against(-0.23, 1e-9))
    panel = mia_panel(made(REAL, young, complete=False))
    assert "partial" in panel.title
    assert panel.categories[1] == "cart, 2/5 folds"
    assert not panel.brackets


def test_a_defended_arm_keeps_its_colour_and_is_hollow():
    defended = arm("cart", 0.55, defence="ppan", test=against(-0.25, 1e-9))
    _, plain, hollow = mia_panel(made(REAL, CART, defended)).marks
    assert hollow.name == "cart + ppan"
    assert hollow.style.colour == plain.style.colour
    assert hollow.style.hollow and not plain.style.hollow


def test_an_own_tables_two_sizes_say_which_is_which():
    result = made(arm("identity", 0.6, n=200, m=200), arm("identity", 0.8, n=200, m=4000))
    assert list(arm_groups(result)) == [
        "N = 200, M = 200 (as you would train)",
        "N = 200, M = 4,000 (stress test)",
    ]
    assert list(group_labels(result).values()) == list(arm_groups(result))


def test_a_sweep_over_n_has_a_line_per_generator_in_order():
    result = made(*(arm(g, 1 - n / 1e5, n=n) for g in ("identity", "cart") for n in (5000, 500)))
    assert sweep.sweep_axes(result) == ["n"]
    assert main_group(result) == "N = 5,000, M = 100,000"
    assert sorted(group_labels(result).values()) == ["N = 5,000", "N = 500"]
    panel = sweep.sweep_chart(result, metrics=["mia"]).panels[0]
    assert panel.x.log
    assert [(line.name, list(line.x)) for line in panel.marks] == [
        ("identity (real)", [500, 5000]),
        ("cart", [500, 5000]),
    ]
    assert list(panel.marks[1].y) == [0.995, 0.95]


@pytest.mark.parametrize(("axis", "generator"), [("epochs", "ctgan-fast"), ("epsilon", "dp")])
def test_real_data_is_a_level_line_along_a_generators_own_axis(axis, generator):
    result = made(REAL, *(arm(generator, 0.5, **{axis: value}) for value in (1, 5, 20)))
    assert sweep.sweep_axes(result) == [axis]
    real, line = sweep.sweep_chart(result, axis, metrics=["mia"]).panels[0].marks
    assert (list(real.x), list(real.y)) == ([1, 20], [0.8, 0.8])
    assert list(line.x) == [1, 5, 20]


def test_the_floors_pick_out_arms_that_are_useful_and_still_leak():
    def cart(n, utility, fidelity, leak_p):
        return (
            arm("cart", utility, metric="utility", n=n),
            arm("cart", fidelity, metric="label_fidelity", n=n),
            arm("cart", 0.6, leak_p=leak_p, n=n),
        )

    result = made(*cart(10, 0.8, 0.6, 0.001), *cart(20, 0.8, 0.8, 0.001), *cart(50, 0.8, 0.8, 0.5))
    assert list(sweep.floors_table(result)["Passes and leaks"]) == ["no", "yes", "no"]
    assert "2 of 3" in sweep.floors_verdict(result)
    assert "leak with cart (N = 20: 0.600)." in sweep.floors_verdict(result)
    assert sweep.floors_verdict(result, utility=0.9).startswith("No synthetic arm passes")


def test_side_by_side_lists_only_the_settings_that_differ():
    first = made(REAL, CART, name="One", settings={"seed": 1, "n": [5000], "m": [100_000]})
    second = made(REAL, name="Two", settings={"seed": 2, "n": [5000], "m": [100_000]})
    table = differences_table([first, second])
    assert list(table.columns) == ["Setting", "A: One", "B: Two"]
    assert table.values.tolist() == [["Seed", "1", "2"]]
    panel = side_by_side_chart([first, second], metrics=["mia"]).panels[0]
    assert panel.categories == ["A: identity (real)", "A: cart", "B: identity (real)"]


def test_an_unknown_arm_is_refused():
    with pytest.raises(InputError, match="Unknown arm 'nope'"):
        compare_chart(made(REAL), ["nope"])
