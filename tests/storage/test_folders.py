"""A folder of the user's is written whole or not at all, and never loses the user's work."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from leaklab import InputError
from leaklab.execution.results import Manifest, Result
from leaklab.storage import folders
from leaklab.storage.folders import (
    LEDGER,
    check_destination,
    check_folder,
    save_result,
    write_folder,
)
from leaklab.storage.result_files import read_result, result_files

FORMAT_1 = Path(__file__).parents[1] / "formats" / "version-1" / "results" / "study"


def result(value, *frames, **facts):
    manifest = Manifest(kind="study", name="A", settings={"seed": value}, data={}, **facts)
    names = ("scores", "summary", *frames)
    return Result(manifest, {name: pd.DataFrame({"value": [value]}) for name in names})


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_users_files_are_named_and_kept_unless_forced(tmp_path):
    mine = {"scores.csv": b"my table", "roc.parquet": b"mine too", "notes.txt": b"unrelated"}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=r"replace 'roc.parquet' and 'scores.csv' in .* --force"):
        check_destination(tmp_path, "study")
    with pytest.raises(InputError, match=r"replace 'scores.csv' in"):
        save_result(result(1), tmp_path)
    assert held(tmp_path) == mine
    check_destination(tmp_path, "wiretap")
    save_result(result(1), tmp_path, force=True)
    assert (
        held(tmp_path).items() >= {"scores.csv": b"value\n1\n", "notes.txt": b"unrelated"}.items()
    )


def test_an_untouched_result_is_replaced_whole_and_an_edited_one_is_not(tmp_path):
    save_result(result(1, "roc"), tmp_path)
    (tmp_path / LEDGER).unlink()  # As after `cp result/* copy`.
    save_result(result(2), tmp_path)
    assert set(held(tmp_path)) == {"scores.csv", "summary.csv", "study.json"}
    (tmp_path / "summary.csv").write_text("value\n2.5\n")
    with pytest.raises(InputError, match=r"replace 'summary.csv' in"):
        save_result(result(3), tmp_path)


def test_an_export_stays_beside_its_own_study_only_but_for_what_was_edited(tmp_path):
    write_folder(tmp_path, {"figures/a.svg": b"a", "paper.tex": b"p"} | result_files(result(1)))
    save_result(result(1), tmp_path)
    assert held(tmp_path)["figures/a.svg"] == b"a"
    (tmp_path / "paper.tex").write_bytes(b"my words")
    save_result(result(2), tmp_path)
    assert held(tmp_path)["paper.tex"] == b"my words" and not (tmp_path / "figures").exists()


@pytest.mark.parametrize("failing", range(9))
def test_a_write_that_fails_at_any_step_leaves_the_earlier_result(tmp_path, monkeypatch, failing):
    save_result(result(1, "roc"), tmp_path)
    before, steps, move = held(tmp_path), iter(range(99)), folders.move

    def move_or_fail(source, target):
        if next(steps) == failing:
            raise OSError(28, "No space left on device")
        move(source, target)

    monkeypatch.setattr(folders, "move", move_or_fail)
    with pytest.raises(InputError, match="No space left"):
        save_result(result(2), tmp_path)
    assert held(tmp_path) == before and len(list(tmp_path.iterdir())) == len(before) + 1


def test_a_kill_at_any_step_leaves_no_mixture_and_no_obstacle(tmp_path, monkeypatch):
    out, states, move = tmp_path / "out", [], folders.move
    save_result(result(1, "roc"), out)

    def move_and_copy(source, target):
        move(source, target)
        states.append(shutil.copytree(out, tmp_path / str(len(states))))

    with monkeypatch.context() as patch:
        patch.setattr(folders, "move", move_and_copy)
        save_result(result(2), out)
    assert [(state / "study.json").exists() for state in states] == [False] * 8 + [True]
    for state in states:
        save_result(result(3), state)
        assert read_result(state).scores["value"].item() == 3


def test_a_format_1_result_is_replaced_only_while_nothing_shows_an_edit(tmp_path):
    def copy(name):
        return shutil.copytree(FORMAT_1, tmp_path / name, copy_function=shutil.copy)

    untouched, later, annotated = map(copy, "abc")
    for folder in (untouched, later, annotated):
        (folder / "study.json").touch()
    os.utime(later / "roc.parquet", (0, (later / "study.json").stat().st_mtime + 60))
    text = (annotated / "tests.csv").read_bytes()
    (annotated / "tests.csv").write_bytes(text.replace(b"\n", b"\r\n"))
    check_destination(untouched, "study")
    for folder, file in ((later, "roc.parquet"), (annotated, "tests.csv")):
        with pytest.raises(InputError, match=f"replace '{file}' in"):
            check_destination(folder, "study")


def test_a_ledger_cannot_reach_outside_and_force_replaces_no_folder(tmp_path):
    (tmp_path / "outside").write_bytes(b"x")
    (out := tmp_path / "out").mkdir()
    (out / LEDGER).write_text(f'{{"../outside": "{folders.checksum(b"x")}"}}')
    write_folder(out, {"figures/a.svg": b"a"})
    assert (tmp_path / "outside").exists()
    with pytest.raises(InputError, match="is a folder, where a file is needed"):
        check_folder(out, ["figures"], force=True)
    with pytest.raises(InputError, match="is a file, where a folder is needed"):
        check_folder(tmp_path / "outside", ["scores.csv"], force=True)


def test_saved_files_have_the_usual_permissions_and_an_audit_has_its_verdict(tmp_path):
    (tmp_path / "usual").touch()
    save_result(result(1, verdict={"verdict": "pass"}), tmp_path / "out")
    verdict = tmp_path / "out" / "verdict.json"
    assert verdict.stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert verdict.read_text() == '{\n  "verdict": "pass"\n}\n'
    assert read_result(tmp_path / "out").verdict == {"verdict": "pass"}
    verdict.write_text('{"verdict": "fail"}')
    with pytest.raises(InputError, match=r"verdict\.json in 'out' is missing, damaged"):
        read_result(tmp_path / "out")
