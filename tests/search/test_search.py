"""`leaklab synthesize`: what is delivered has passed, and what leaks is never delivered."""

import hashlib
import io
import json
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import leaklab
from benchmarks.in_process import Outputs
from benchmarks.synthesize_leaks import search_in_process
from leaklab.cli import parser
from leaklab.data.sources import load_dataset, pin
from leaklab.data.stored import shipped_dataset
from leaklab.report.charts import search as words
from leaklab.report.export.release_folder import check_release_folder, write_release_folder
from leaklab.search import planner
from leaklab.search.candidates import Members, min_people, split_people
from leaklab.search.settings import Search
from tests.plug_ins.conftest import own_folder as own_folder
from tests.tables import any_attacks_suffice, people

LOOSE = {"max_auc": 0.62, "max_detection_limit": 0.3}
"""Tolerances that 800 people can meet, which keeps these tests quick."""
QUICK = {"label": "hired", "attacks": ("linkage", "marginals"), **LOOSE}


@pytest.fixture(autouse=True)
def few_attacks(monkeypatch):
    any_attacks_suffice(monkeypatch)


def real_table():
    frame = people(800)
    frame.insert(0, "email", [f"person{k}@example.org" for k in range(len(frame))])
    return frame


def fresh(real, rows, seed):
    return people(rows, seed=1000 + seed % 1000)[real.columns]


def blurred(real, rows, seed):
    """Fresh people, of whom most have another's label."""
    made = fresh(real, rows, seed + 1)
    return made.assign(hired=made["hired"].where(made.index % 3 == 0, made["hired"][::-1].values))


def copier(real, rows, seed):
    return real.sample(frac=1, random_state=0)


def crasher(real, rows, seed):
    raise RuntimeError("no luck")


@pytest.fixture
def planted(own_folder):
    for function in (fresh, blurred, copier, crasher):
        leaklab.register_generator(function.__name__, function)


def test_the_most_useful_table_that_passes_is_delivered_as_it_was_audited(planted, paths, tmp_path):
    real_table().to_csv(source := tmp_path / "real.csv", sep=";", decimal=",", index=False)
    names = ("copier", "crasher", "blurred", "fresh")
    result = search_in_process(Search(data=source, generators=names, rows=500, **QUICK), paths)
    rows = result.frames["candidates"].set_index("generator")
    assert dict(rows["state"]) == {
        "copier": "leaks",
        "crasher": "failed",
        "blurred": "screened",
        "fresh": "passes",
    }
    assert list(rows.index[rows["winner"]]) == ["fresh"] and "no luck" in rows["reason"]["crasher"]

    write_release_folder(result, out := tmp_path / "out", paths)
    assert sorted(path.name for path in (out / "release").iterdir()) == [
        "README.txt",
        "synthetic.csv",
    ]
    delivered = (out / "release" / "synthetic.csv").read_bytes()
    audited = result.manifest.data["files"]
    assert hashlib.sha256(delivered).hexdigest() == audited["synthetic"]["sha256"]
    assert [audited[part]["rows"] for part in ("train", "holdout", "synthetic")] == [400, 200, 500]
    assert audited["holdout"]["name"].startswith("confirming holdout")
    table = pd.read_csv(io.BytesIO(delivered), sep=";", decimal=",")
    assert list(table) == list(people(1)) and table["skill"].dtype == float
    assert json.loads((out / "verdict.json").read_text())["verdict"] == "pass"
    assert "A table of 500 rows is ready" in (out / "report.html").read_text()
    parts = pd.read_csv(out / "records" / "split.csv")["part"]
    assert dict(parts.value_counts()) == {"member": 400, "search": 200, "confirm": 200}

    private = replace(result, frames={**result.frames, "candidates": rows.reset_index()})
    private.frames["candidates"]["epsilon"] = 1.0
    assert "does not cover choosing this table" in " ".join(words.readme(private).split())

    blurred = private.frames["candidates"]["generator"] == "blurred"
    refused = "leaks", 0.5, "The sensitive attribute leaks: an attacker scores 0.9."
    private.frames["candidates"].loc[blurred, ["state", "auc", "reason"]] = refused
    why = words.table(private).set_index("Outcome")["Why"]
    assert sorted(why["Leaks"]) == ["", "The sensitive attribute leaks"]
    assert why["Released"] == "" and "no luck" in why["Failed"]

    nothing = search_in_process(Search(data=source, generators="copier", **QUICK), paths)
    assert words.verdict(nothing).startswith("Nothing is released: of 1 candidate")
    assert "More people would help" in words.advice(nothing) and "'skill'" in words.advice(nothing)
    write_release_folder(nothing, out)
    assert [path.name for path in out.rglob("[!.]*") if path.is_file()] == ["report.html"]


def test_a_winner_that_fails_its_confirmation_is_not_released(planted, paths, monkeypatch):
    """It copies the confirming holdout, which the search cannot see. No second one is tried."""
    search = Search(data=real_table(), generators=("fresh", "blurred"), **QUICK)
    audits, audit = [], planner._Search._audit

    def spoilt(self, candidate, part):
        audits.append(part)
        if part == "confirm":
            candidate.file = real_table().to_csv(index=False).encode()
        return audit(self, candidate, part)

    monkeypatch.setattr(planner._Search, "_audit", spoilt)
    result = search_in_process(search, paths)
    assert audits.count("confirm") == 1 and result.verdict["verdict"] == "fail"
    assert "release" not in result.frames and words.release_file(result) is None
    assert "did not pass its confirming audit" in words.verdict(result)


def test_the_command_releases_a_table_without_a_label(planted, tmp_path):
    real_table().to_csv(source := tmp_path / "real.csv", index=False)
    flags = ["--generators=fresh", "--max-auc=0.7", "--max-detection-limit=1"]
    flags += ["--jobs=1", f"--out={(out := tmp_path / 'out')}"]
    ran = CliRunner().invoke(parser(["synthesize"]), ["synthesize", str(source), *flags])
    assert ran.exit_code == 0, ran.stdout
    assert "It was made by fresh" in " ".join(ran.stdout.split())
    readme = " ".join((out / "release" / "README.txt").read_text().split())
    assert "Its likeness to the real table scores 0.9" in readme and "ε" not in readme
    assert not (out / "records").exists()


def test_a_generator_that_overruns_the_budget_is_given_up(own_folder, monkeypatch):
    """With real workers. Nothing is released, and the status says so."""
    monkeypatch.setattr(planner, "_MIN_ROUND_SECONDS", 0.5)
    leaklab.register_generator("sleeper", lambda real, rows, seed: time.sleep(600))
    real_table().to_csv("real.csv", index=False)
    flags = ["--generators=sleeper", "--minutes=0.01", "--max-auc=0.7", "--max-detection-limit=0.3"]
    ran = CliRunner().invoke(
        parser(["synthesize"]), ["synthesize", "real.csv", *flags, "--out=out"]
    )
    assert ran.exit_code == 3 and "Ran out of time" in ran.stdout
    assert not (own_folder / "out" / "release").exists()


@pytest.mark.parametrize("seed", range(3))
def test_no_person_is_in_two_parts(paths, seed):
    frame = people(2400, seed).assign(who=np.random.default_rng(seed).integers(900, size=2400))
    search = Search(data=frame, person="who", seed=seed, **LOOSE)
    split = split_people(load_dataset(search, paths), search)
    assert frame.assign(part=split.parts).groupby("who")["part"].nunique().max() == 1
    assert sum(split.people.values()) == frame["who"].nunique()


def candidates(paths, **settings):
    search = Search(data=people(400), **settings)
    found = Members(load_dataset(search, paths), search).candidates()
    return [(one.generator.name, one.setting) for one in found]


def test_epsilon_admits_only_generators_with_that_guarantee(paths):
    found = candidates(paths, label="hired", epsilon=2)
    names = ("dp", "mst", "aim", "dp-supervised")
    assert found == [(name, f"ε {epsilon}") for name in names for epsilon in (1, 2)]
    assert "dp-supervised" not in dict(candidates(paths, epsilon=2))
    with pytest.raises(leaklab.InputError, match="cart is not differentially private"):
        Search(data=people(9), generators="cart", epsilon=1)
    with pytest.raises(leaklab.InputError, match="identity is only there for comparison"):
        Search(data=people(9), generators="identity")


def test_a_larger_release_keeps_as_many_people_in_each_leaf(paths):
    found = candidates(paths, generators="cart", rows=1000)
    assert found == [("cart", f"leaf {3 * people}") for people in (400, 100, 25)]
    assert len(candidates(paths, generators="cart", options={"cart": {"leaf": 100}})) == 1


def test_a_table_too_small_to_clear_is_refused_before_any_work(tmp_path):
    assert min_people(Search(data=people(9))) == 1600
    with pytest.raises(leaklab.InputError, match=r"800 people, which is too few.* about 1,600"):
        leaklab.synthesize(people(800), label="hired", cache=tmp_path, progress=False)
    assert not list(tmp_path.glob("stages/*/*"))


def test_equal_rows_are_searched_but_a_repeating_id_needs_a_person_column(paths):
    census = Search(data=shipped_dataset("acs-ma-2018").frame[:8000].astype(object))
    assert split_people(load_dataset(census, paths), census).people["member"] == 4000
    visits = Search(data=people(2400).assign(patient_id=[f"P{k // 3:05d}" for k in range(2400)]))
    with pytest.raises(leaklab.InputError, match="--person"):
        split_people(load_dataset(visits, paths), visits)


def test_a_stray_file_is_never_handed_on_with_the_release(tmp_path):
    (tmp_path / "release").mkdir()
    (tmp_path / "release" / "real.csv").touch()
    with pytest.raises(leaklab.InputError, match=r"release/real\.csv"):
        check_release_folder(tmp_path, force=True)


def test_a_mistyped_role_is_refused_before_any_work(paths):
    for roles in ({"label": "hird"}, {"label": "hired", "sensitive": "grop"}):
        search = Search(data=real_table(), **LOOSE, **roles)
        with pytest.raises(leaklab.InputError, match="Unknown column"):
            planner.plan_search(search, paths)


def test_a_table_without_its_label_is_not_rated_by_its_likeness(planted, paths):
    def blank(real, rows, seed):
        return fresh(real, rows, seed).assign(skill=0.0)

    leaklab.register_generator("blank", blank)
    search = Search(data=real_table(), generators="blank", **QUICK | {"label": "skill"})
    result = search_in_process(search, paths)
    assert list(result.frames["candidates"]["state"]) == ["learnt nothing"]
    assert result.manifest.data["search"]["metric"] == "utility"


def visits():
    return people(1700).assign(who=[f"P{k % 800:04d}" for k in range(1700)])


def test_people_with_several_rows_get_a_release_of_single_rows(planted, paths):
    settings = {"person": "who", "attacks": "linkage", "max_auc": 0.7, "max_detection_limit": 1}
    result = search_in_process(Search(data=visits(), generators="fresh", **settings), paths)
    assert result.frames["release"]["who"].is_unique and len(result.frames["release"]) > 800


@pytest.mark.parametrize(("rows", "released"), [(None, 800), (1000, 1000)])
def test_a_private_table_has_a_row_for_each_person_and_not_for_each_row(paths, rows, released):
    search = Search(data=visits(), person="who", generators="dp", rows=rows)
    members = Members(load_dataset(search, paths), search)
    candidate = next(members.candidates())
    members.write(candidate, Outputs()(candidate.task))
    assert len(candidate.table) == released


def test_no_rare_category_or_outlier_of_a_member_is_released(paths):
    frame = people(400).replace({"group": {"a": "=a"}})
    frame.loc[:4, "town"], frame.loc[5, "skill"], frame.loc[6, "age"] = "Tiny", 987.65, -500
    search = Search(data=frame, generators="cart")
    members = Members(load_dataset(search, paths), search)
    candidate = next(members.candidates())
    members.write(candidate, {"rows": members.coded.table.values, "counts": np.ones(400, int)})
    table = candidate.table
    assert set(table["town"]) == {"north", "south", "east", "west"}
    assert table["skill"].max() < 5 and table["age"].min() > -10
    assert sorted(table["skill"])[:-1] == sorted(frame["skill"])[:-1]
    assert "replaced by commoner ones in 'age', 'skill' and 'town'" in candidate.notes[-2]
    assert "In 'group', an apostrophe was put" in candidate.notes[-1]


def test_a_label_that_is_scored_as_two_classes_is_released_with_all_its_values(paths):
    search = Search(data=people(400), label="town", positive="north")
    schema = Members(load_dataset(search, paths), search).coded.table.schema
    assert (schema.label.name, len(schema.label.categories)) == ("town", 4)


@pytest.mark.parametrize("forms", [("%d.%m.%Y", "%m/%d/%Y"), ("%d %b %Y", "%m/%d/%Y")])
def test_a_release_is_read_back_with_each_columns_own_date_order(paths, tmp_path, forms):
    days = pd.date_range("2020-01-01", periods=400)
    frame = people(400).assign(start=days.strftime(forms[0]), end=days.strftime(forms[1]))
    frame.to_csv(source := tmp_path / "real.csv", index=False)
    search = pin(Search(data=source, generators="cart"), paths)
    members = Members(load_dataset(search, paths), search)
    candidate = next(members.candidates())
    members.write(candidate, {"rows": members.coded.table.values, "counts": np.ones(400, int)})
    read = members.read(candidate).frame
    assert sorted(read["start"]) == sorted(read["end"]) == list(days)


@pytest.mark.parametrize(
    ("values", "settings"),
    [
        (["0", "1", "3+", "unknown"], {"positive": "3+"}),
        (["a", "b", None, "z"], {"positive": ["(missing)"]}),
        (["a", "b", "c", "z"], {"merge_rare": True}),
        ([0, 1, 5, 99], {"merge_rare": True}),
    ],
)
def test_a_label_with_a_rare_class_stays_the_label_and_keeps_its_values(paths, values, settings):
    kids = np.append(np.resize(values[:3], 398), [values[3]] * 2)
    frame = people(400).assign(kids=kids)[["kids", *people(1)]]
    search = Search(data=frame, label="kids", **settings)
    members = Members(load_dataset(search, paths), search)
    table = members.coded.table
    assert (table.schema.label.name, len(table.schema.label.categories)) == ("kids", 4)
    candidate = next(one for one in members.candidates() if one.generator.needs_label)
    members.write(candidate, {"rows": table.values, "counts": np.ones(400, int)})
    assert dict(candidate.table["kids"].value_counts(dropna=False)).keys() == set(values)


def test_a_class_too_rare_among_the_members_is_not_said_to_be_that_rare_in_the_table(paths):
    frame = people(800)
    frame.loc[:5, "town"] = "Tiny"
    with pytest.raises(leaklab.InputError, match=r"^Among the 400 people.*'Tiny' \([1-4] rows?\)"):
        planner.plan_search(Search(data=frame, label="town", **LOOSE), paths)
    with pytest.raises(leaklab.InputError, match=r"^The label.*'Tiny' \(4 rows\)"):
        planner.plan_search(Search(data=frame[2:], label="town", **LOOSE), paths)
