from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from leaklab import InputError, Study
from leaklab.data.census.survey import TASKS
from leaklab.data.sources import load_dataset, load_table, pin, read_dataset
from leaklab.data.spec import DataSpec
from leaklab.data.stored import keep_table, shipped_table
from leaklab.storage.study_file import preset
from tests.data.samples import zipped
from tests.tables import SHARED, needs_shared

PATH = "/2018/1-Year/csv_pal.zip"


def person_file(year=2018, rows=400):
    rng = np.random.default_rng(0)
    ranges = {"AGEP": (17, 64), "SCHL": (1, 24), "MAR": (1, 5), "ESP": (1, 8), "CIT": (1, 5)}
    ranges |= {"MIG": (1, 3), "MIL": (1, 4), "ANC": (1, 4), "RAC1P": (1, 3), "ESR": (1, 3)}
    ranges |= dict.fromkeys(["DIS", "NATIVITY", "DEAR", "DEYE", "DREM", "SEX", "PUBCOV"], (1, 2))
    ranges |= {"COW": (1, 8), "POBP": (1, 2), "WKHP": (1, 60), "PINCP": (200, 90_000)}
    ranges |= {"FER": (1, 2), "GCL": (1, 2), "JWMNP": (1, 50), "POVPIP": (0, 500), "PWGTP": (1, 99)}
    ranges |= (
        {"RELP": (0, 17), "JWTR": (1, 12)}
        if year < 2019
        else {"RELSHIPP": (20, 38), "JWTRNS": (1, 12)}
    )
    columns = {name: rng.integers(low, high + 1, rows) for name, (low, high) in ranges.items()}
    serials = [f"{year}HU{k:07d}" for k in range(rows)]
    fixed = {"ST": 1, "SPORDER": 1, "OCCP": 10, "PUMA": 100, "POWPUMA": 100}
    return pd.DataFrame({"RT": "P", "SERIALNO": serials, **fixed, **columns})


GOOD = zipped({"psam_p01.csv": person_file().to_csv(index=False)})
WRONG_STATE = zipped({"psam_p02.csv": person_file().assign(ST=2).to_csv(index=False)})
NOT_PEOPLE = zipped({"psam_h01.csv": "a,b\n1,2\n"})


@pytest.fixture
def answer(web):
    yield lambda *reply: web.update({PATH: reply})
    web.clear()


def test_a_download_is_kept_and_compared_with_the_papers_table(paths, answer):
    answer(200, GOOD, len(GOOD))
    reports = []
    study = pin(Study(**preset("paper")), paths, lambda done, _: reports.append(done))
    answer(500, b"", 0)
    table = load_table(study, paths)
    assert table.labels.sum() == (person_file()["ESR"] == 1).sum() and max(reports) == 1
    assert "47,777" in " ".join(table.warnings)
    assert "Black" in table.schema.columns[table.schema.sensitive].categories[1]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((200, b"<html>Sorry</html>", 18), "error page"),
        ((200, GOOD[:500], len(GOOD)), "cut"),
        ((503, b"", 0), "status 503"),
        ((200, WRONG_STATE, len(WRONG_STATE)), "its rows are from Alaska. It was not kept"),
        ((200, NOT_PEOPLE, len(NOT_PEOPLE)), "not the Census Bureau's person file"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(paths, answer, reply, reason):
    answer(*reply)
    with pytest.raises(InputError, match=rf"{reason}.*csv_pal\.zip and save it as.*acs-ma-2018"):
        pin(DataSpec(data="acs-al-2018"), paths)
    assert not [path for path in paths.kept.rglob("*") if path.is_file()]


@pytest.mark.parametrize("year", [2018, 2022])
@pytest.mark.parametrize("task", ["employment", "income", "coverage", "mobility", "travel"])
def test_every_task_selects_the_rows_that_folktables_does(paths, tmp_path, year, task):
    import folktables

    person_file(year).to_csv(path := tmp_path / "raw.csv", index=False)
    _, labels, _ = getattr(folktables, TASKS[task].problem).df_to_numpy(person_file())
    table = load_table(DataSpec(data=path, task=task, sensitive="SEX"), paths)
    assert list(table.labels) == list(labels)


@pytest.mark.parametrize("year", [2015, 2018, 2022])
@pytest.mark.parametrize("task", TASKS)
def test_every_task_has_declared_domains(paths, tmp_path, year, task):
    person_file(year).to_csv(path := tmp_path / "raw.csv", index=False)
    assert load_table(DataSpec(data=path, task=task, sensitive="SEX"), paths).schema.public_domain


def test_all_races_and_income_in_dollars_are_one_choice_each(paths, tmp_path):
    schema = load_table(DataSpec(protected="all"), paths).schema
    assert len(schema.columns[schema.sensitive].categories) == 9 and schema.public_domain
    person_file().to_csv(path := tmp_path / "raw.csv", index=False)
    table = load_table(DataSpec(data=path, task="income", label="PINCP"), paths)
    assert list(table.labels) == list(person_file()["PINCP"])


def test_the_shipped_tables():
    census, adult = shipped_table("acs-ma-2018"), shipped_table("adult")
    assert census.values.shape == (70_131, 17)
    assert (round(census.labels.mean(), 3), round(census.sensitive.mean(), 3)) == (0.505, 0.060)
    assert (len(adult.values), adult.labels.sum(), adult.sensitive.sum()) == (
        48_842,
        11_687,
        16_192,
    )


@needs_shared
def test_real_person_files(paths):
    table = load_table(DataSpec(data=SHARED / "census" / "al_2017_person_sample.csv"), paths)
    assert (len(table.values), table.labels.mean(), table.sensitive.mean()) == (
        5000,
        0.4052,
        0.2164,
    )
    recent = load_dataset(DataSpec(data=SHARED / "census" / "wy_2023_person_5_rows.csv"), paths)
    assert recent.frame.shape == (5, 17)


def test_a_table_kept_without_the_mark_for_whole_numbers_gets_it(paths):
    dataset = read_dataset(person_file(), DataSpec())
    older = replace(dataset, domains={**dataset.domains, "AGEP": dataset.domains["AGEP"][:2]})
    schema = load_table(DataSpec(data=keep_table(older, {}, paths)), paths).schema
    assert schema.columns[schema.names.index("AGEP")].integer
