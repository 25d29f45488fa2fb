"""The precomputed grid, and the dial and the Learn page that read it."""

import re
import shutil
from itertools import product

import pytest

from leaklab import Study
from leaklab.report.words import number
from leaklab.storage import precomputed_grid as grid
from leaklab.utils.messages import InputError
from scripts import make_grid
from tests.pages.visitor import plain
from tests.tables import compute, mean

MIA, AIA = "Membership inference (MIA)", "Attribute inference (AIA)"


def test_the_shipped_grid_is_whole_and_small():
    assert grid.places() == sorted(product(make_grid.N, make_grid.M))
    assert grid.names() == {*make_grid.lessons(), *(place.name for place in grid.places())}
    assert all(grid.read(name).manifest.complete for name in grid.names())
    assert sum(path.stat().st_size for path in grid.folder().iterdir()) < 15e6


def test_the_grid_holds_what_the_engine_computes_and_takes_one_generator_at_a_time(
    paths, tmp_path, monkeypatch
):
    place, fresh = grid.Place(100, 5000), compute(Study(n=100, m=5000, attacks="mia"), paths)
    shipped = grid.read(place.name)
    for generator, metric in product(("identity", "cart"), ("utility", "gap", "mia")):
        expected = mean(fresh, metric, generator=generator)
        assert mean(shipped, metric, generator=generator) == pytest.approx(expected, abs=1e-9)

    shutil.copy(grid.folder() / f"{place.name}.zip", tmp_path)
    monkeypatch.setattr(grid, "folder", lambda: tmp_path)
    real, trees = fresh.summary["arm"].unique()
    make_grid.ship(
        place, fresh.amend(versions=fresh.manifest.versions | {"target step": 0}), [trees]
    )
    merged = grid.load(place.name)
    assert list(merged.summary["arm"].unique()) == list(shipped.summary["arm"].unique())
    assert mean(merged, "mia", generator="dp") == mean(shipped, "mia", generator="dp")
    assert "the target step" in grid.changed_since(merged, trees)
    assert grid.changed_since(merged, real) == grid.changed_since(shipped, real)
    assert set(merged.tests["baseline"]) == {real}


def test_a_damaged_study_of_the_grid_is_named(tmp_path, monkeypatch):
    content = bytearray((grid.folder() / f"{grid.SHUFFLED}.zip").read_bytes())
    content[100] ^= 1
    (tmp_path / "grid-damaged.zip").write_bytes(content)
    monkeypatch.setattr(grid, "folder", lambda: tmp_path)
    with pytest.raises(InputError, match=r"grid-damaged\.zip .* damaged"):
        grid.read("grid-damaged")


def test_the_first_screen_is_the_original_study(visit):
    visitor, result = visit(), grid.read(grid.ORIGINAL.name)
    real, trees, ctgan = (
        number(mean(result, "strongest_auc", **arm))
        for arm in (
            {"generator": "identity"},
            {"generator": "cart"},
            {"generator": "ctgan-fast", "epochs": 50},
        )
    )
    assert list(visitor.tiles) == ["Utility", "Membership", "Attribute"]
    assert f"{real} real data → {trees} Sequential trees" in visitor.tiles["Membership"]
    assert f"{ctgan} CTGAN (fast), 50 epochs" in visitor.tiles["Membership"]
    assert visitor.alarms == [trees]
    assert list(visitor.panels) == ["Utility", "Quality", MIA, AIA]
    assert all(panel.count("ANOVA p") == 2 for panel in visitor.panels.values())
    assert not visitor.starting("Run") and not visitor.find("N, distinct people")


def test_each_frame_within_reach_shows_its_own_study(visit):
    visitor = visit(n="500", m="20000", epochs="5", generators="autoregressive")
    frames = visitor.live_slider["frames"]
    assert len(frames) == 7 + 3 + 3 - 2
    for position, frame in frames.items():
        n, m, epochs = map(int, position.split("|"))
        score = mean(
            grid.read(grid.Place(n, m).name), "mia", generator="autoregressive", epochs=epochs
        )
        panel = plain(frame.partition(MIA)[2]).partition("Attribute")[0]
        assert f"Autoregressive network {number(score)}" in panel


def test_epochs_are_offered_only_where_they_apply(visit):
    assert "Epochs" in visit().text
    assert "Epochs" not in visit(generators=["cart", "dp"]).text


@pytest.mark.parametrize(
    ("address", "asked"),
    [
        ({"n": "300", "generators": "cart"}, {"n": 300, "generators": "cart"}),
        ({"epochs": "2"}, {"n": 5000, "generators": grid.GENERATORS, "epochs": 2}),
    ],
)
def test_a_position_that_was_not_computed_says_so_and_runs_in_one_click(
    visit, submitted, address, asked
):
    visitor = visit(**address)
    assert "not computed" in visitor.text
    [button] = visitor.starting("Run (about")
    visitor.press(button.label)
    assert submitted == [Study(m=100_000, **asked, **grid.SETTINGS)]


@pytest.mark.parametrize("address", [{"seed": 1}, {"generators": "tvae"}, {"n": [50, 100]}])
def test_other_settings_put_the_form_in_place_of_the_sliders(visit, submitted, address):
    visitor = visit(**address)
    assert visitor.live_slider is None
    visitor.press("Run")
    assert submitted == [Study(**{"n": 5000, "m": 100_000} | address)]


def test_released_addresses_still_open(visit):
    assert visit(study="atlas-n200-m5000").live_slider["position"]["n"] == "200"
    assert "Shuffled columns" in visit(study="atlas-shuffled").text


def test_every_view_of_the_dial_opens(visit):
    visitor = visit(attack="strongest")
    assert list(visitor.panels)[2:4] == [MIA, "Strongest attack: AUC"]
    assert list(visitor.tab("Map").panels)[-1] == "CTGAN (fast), 50 epochs"
    assert visitor.tab("Trade-off").charts == ["Utility against leakage"]
    for view in ("Overfitting", "Numbers", "Explained"):
        assert not visitor.tab(view).errors


def test_next_step_leads_through_all_of_learn(visit):
    visitor, seen = visit("learn"), []
    while visitor.find("Next step"):
        assert not visitor.press("Next step").errors
        seen.append(visitor.state.get("view"))
    assert len(seen) == 15
    assert seen[-1] == "5. The p-value"


def test_the_twenty_people_are_scored_as_the_attack_scored_them():
    frames = grid.read(grid.LESSON).frames
    assert frames["people"]["member"].value_counts().to_dict() == {True: 10, False: 10}
    seen = frames["suspicions"].query("arm == 'identity n=500 m=25000' and attack == 'mia'")
    assert (seen["score"][frames["people"]["member"].to_numpy()] > -0.01).all()


@pytest.mark.parametrize(
    ("view", "switch", "misleading", "honest"),
    [
        ("A weak attacker", "weak", (0.52, 0.525), (0.825, 0.83)),
        ("An average", "average", (0.71, 0.73), (5.5, 5.9)),
        ("A quality score", "quality", (0.89, 0.93), (0.48, 0.55)),
        ("An ANOVA", "anova", (10, 60), (0, 6)),
        ("Repeated members", "repeated", (0.55, 0.63), (0.49, 0.52)),
    ],
)
def test_each_switch_puts_the_honest_figure_beside_the_other(
    visit, view, switch, misleading, honest
):
    visitor = visit("learn", view=view, **{f"honest.{switch}": "true"})
    figures = re.findall(r"The (?:misleading|honest) figure ([\d.]+)", visitor.text)
    for figure, (low, high) in zip(figures, (misleading, honest), strict=True):
        assert low <= float(figure) <= high
