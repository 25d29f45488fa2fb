"""Narrowing a result to some of its generators and settings."""

import pytest

from leaklab import InputError
from leaklab.report.selection import select
from tests.report.made import REAL, made, other, sweep

RESULT = sweep()


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        ("autoregressive epochs=5", ["autoregressive n=5000 epochs=5"]),
        ("identity,n=500,n=5000", ["identity n=500", "identity n=5000"]),
        ("cart,identity,n=500,cart.leaf=25", ["cart n=500 cart.leaf=25", "identity n=500"]),
        (["n=500", "cart.leaf=400"], ["identity n=500", "cart n=500 cart.leaf=400"]),
        (["identity n=500 m=100000"], ["identity n=500"]),
    ],
)
def test_generators_and_settings_select_arms(wanted, names):
    chosen = select(RESULT, arms=wanted).arms[0]
    assert [name.replace(" m=100000", "") for name in chosen] == names


@pytest.mark.parametrize(
    ("wanted", "error"),
    [
        ("carts", "Unknown generator or setting 'carts'. Did you mean 'cart'"),
        ("cart,epochs=7", "Unknown generator or setting 'epochs=7'"),
        ("identity,cart epochs=5", "No generator matches every part of 'cart epochs=5'"),
        ("autoregressive,n=500", "has none of the chosen"),
    ],
)
def test_a_choice_that_selects_nothing_is_refused(wanted, error):
    with pytest.raises(InputError, match=error):
        select(RESULT, arms=wanted)


def test_a_narrowed_result_answers_and_draws_only_what_was_kept():
    kept = RESULT.narrow("identity", "autoregressive", n=5000).narrow(epochs=20)
    assert list(kept.table()["Generator"]) == ["Real data", "Autoregressive network"]
    assert "Membership 0.870 to 0.740: less, but it still leaks." in kept.answer
    assert kept.figures[0] == "compare" and len(kept.table(arms="autoregressive")) == 1
    with pytest.raises(InputError, match="among those that were kept"):
        kept.table(arms="cart")


def test_two_generators_that_are_shown_together_cannot_share_a_name():
    labels = {"cart": "Ours", "autoregressive": "Ours"}
    with pytest.raises(InputError, match="Two generators would be called 'Ours'"):
        RESULT.table(labels=labels)
    assert RESULT.table(arms="cart", labels=labels)["Generator"][0].startswith("Ours")


def test_an_arms_own_name_selects_it_whatever_its_settings_hold():
    odd = other(leaf="mean, then round")
    assert select(made(REAL, odd, other(leaf="mean")), arms=odd[0].name).arms == [[odd[0].name]]
