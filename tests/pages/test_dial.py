"""The atlas, and the dial and the Learn page that read it."""

import re
from itertools import product

import pytest

from leaklab import Study
from leaklab.report.words import number
from leaklab.storage import precomputed_grid
from leaklab.utils.errors import InputError
from scripts import make_grid
from tests.pages.visitor import plain
from tests.tables import compute, mean

MIA = "Membership inference (MIA)"


def test_the_shipped_atlas_is_whole_current_and_small(paths):
    wanted = make_grid.studies()
    assert precomputed_grid.names() == wanted.keys()
    assert precomputed_grid.places() == sorted(product(make_grid.N, make_grid.M))
    for name, study in wanted.items():
        manifest = precomputed_grid.read(name).manifest
        assert manifest.complete
        assert not precomputed_grid.status(name).outdated, "run scripts/make_grid.py"
        assert Study(**manifest.settings) == study
    assert sum(path.stat().st_size for path in precomputed_grid.folder().iterdir()) < 15e6


def test_the_atlas_holds_what_the_engine_computes(paths):
    fresh = compute(Study(n=100, m=5000, attacks="mia"), paths)
    shipped = precomputed_grid.read(precomputed_grid.Place(100, 5000).name)
    for generator, metric in product(("identity", "cart"), ("utility", "gap", "mia")):
        expected = mean(fresh, metric, generator=generator)
        assert mean(shipped, metric, generator=generator) == pytest.approx(expected, abs=1e-9)


def test_a_damaged_study_of_the_atlas_is_named(tmp_path, monkeypatch):
    content = bytearray(
        (precomputed_grid.folder() / f"{precomputed_grid.SHUFFLED}.zip").read_bytes()
    )
    content[100] ^= 1
    (tmp_path / "atlas-damaged.zip").write_bytes(content)
    monkeypatch.setattr(precomputed_grid, "atlas_dir", lambda: tmp_path)
    with pytest.raises(InputError, match=r"atlas-damaged\.zip .* damaged"):
        precomputed_grid.read("atlas-damaged")


def test_each_frame_within_reach_shows_its_own_study(visit):
    visitor = visit(n="500", m="20000", epochs="5")
    assert not visitor.find("Run")
    frames = visitor.live_slider["frames"].values()
    assert len(frames) == 7 + 3 + 3 - 2
    for frame in frames:
        n, m, epochs = (int(frame["position"][name]) for name in ("n", "m", "epochs"))
        result = precomputed_grid.read(precomputed_grid.Place(n, m).name)
        score = mean(result, "mia", generator="autoregressive", epochs=epochs)
        panel = plain(frame["html"].partition(MIA)[2]).partition("Attribute")[0]
        assert f"Autoregressive network {number(score)}" in panel


def test_epochs_are_offered_only_where_they_apply(visit):
    assert "Epochs" in visit().text
    assert "Epochs" not in visit(generators=["cart", "dp"]).text


@pytest.mark.parametrize(
    ("address", "asked"),
    [
        ({"n": "300"}, Study(n=300, m=100_000)),
        ({"seed": "1"}, Study(n=5000, m=100_000, seed=1)),
        ({"generators": "tvae"}, Study(n=5000, m=100_000, generators="tvae")),
    ],
)
def test_an_address_off_the_atlas_opens_the_controls(visit, submitted, address, asked):
    visitor = visit(**address)
    assert "the nearest shipped result" in visitor.text
    visitor.press("Run")
    assert submitted == [asked]


def test_every_view_of_the_dial_opens(visit):
    visitor = visit(attack="strongest")
    assert "Strongest attack: AUC" in visitor.panels
    assert visitor.tab("Trade-off").charts == ["Utility against leakage"]
    assert not visitor.tab("Numbers").errors
    assert not visitor.tab("Explained").errors


def test_next_step_leads_through_all_of_learn(visit):
    visitor, seen = visit("learn"), []
    while visitor.find("Next step"):
        assert not visitor.press("Next step").errors
        seen.append(visitor.state.get("view"))
    assert len(seen) == 15
    assert seen[-1] == "5. The p-value"


def test_the_twenty_people_are_scored_as_the_attack_scored_them():
    frames = precomputed_grid.read(precomputed_grid.LESSON).frames
    assert frames["people"]["member"].value_counts().to_dict() == {True: 10, False: 10}
    seen = frames["suspicions"].query("arm == 'identity n=500 m=25000' and attack == 'mia'")
    assert (seen["score"][frames["people"]["member"].to_numpy()] > -0.01).all()


@pytest.mark.parametrize(
    ("view", "switch", "misleading", "honest"),
    [
        ("A weak attacker", "weak", (0.53, 0.545), (0.71, 0.73)),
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
