"""Seeded properties of the store, the stage cache and study files."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from leaklab import InputError, Study
from leaklab.execution.cache import StageCache
from leaklab.execution.results import Manifest, Result
from leaklab.execution.tasks import Task
from leaklab.storage.folders import save_result
from leaklab.storage.migrations import identity_of, open_result
from leaklab.storage.result_files import content_id
from leaklab.storage.store import Store
from leaklab.storage.study_file import dump_study, read_study
from leaklab.utils.paths import StoragePaths

seeded = settings(max_examples=25, derandomize=True, database=None, deadline=None)
words = st.text(st.characters(exclude_categories=("Cs", "Cc")), min_size=1, max_size=8)
words |= st.sampled_from(["NA", "None", "007", "=1+1", 'a,"b"', "two\nlines"])
outputs = st.dictionaries(
    st.sampled_from(["rows", "score:mia", "found:columns"]),
    arrays.arrays(st.sampled_from(["i1", "f8", "?", "U3"]), arrays.array_shapes(min_dims=0)),
)


def result_of(name, lines):
    scores = pd.DataFrame(lines, columns=["arm", "value"])
    manifest = Manifest(kind="study", name=name, settings={}, data={}, notes=[name])
    return Result(manifest, {"scores": scores, "roc": scores})


lines = st.lists(st.tuples(words, st.floats(-1e300, 1e300)), min_size=1, max_size=5)
results = st.builds(result_of, words, lines)


@seeded
@given(st.lists(results, min_size=1, max_size=3))
def test_a_folder_opens_as_the_last_result_that_was_saved_in_it(several):
    with tempfile.TemporaryDirectory() as folder:
        for result in several:
            save_result(result, Path(folder))
        opened = open_result(Path(folder))
    assert (opened.manifest.name, content_id(opened)) == (result.manifest.name, content_id(result))
    for name, frame in result.frames.items():
        pd.testing.assert_frame_equal(opened.frames[name], frame, check_exact=True)


@seeded
@given(st.lists(st.tuples(st.sampled_from(["add", "rename", "delete"]), st.integers(0, 2), words)))
def test_the_store_holds_what_was_added_and_not_deleted_under_its_last_name(actions):
    with tempfile.TemporaryDirectory() as folder:
        store, expected = Store(StoragePaths.locate(folder)), {}
        for action, number, word in actions:
            result, title = result_of("New", [("arm", number / 4)]), f"A {word}.".split()
            name = content_id(result)
            if action == "add":
                expected.setdefault(store.add(result), "New")
            elif name not in expected:
                with pytest.raises(InputError, match="no longer here"):
                    store.delete(name) if action == "delete" else store.rename(name, "A")
            elif action == "delete":
                store.delete(name)
                del expected[name]
            else:
                store.rename(name, f"A {word}.")
                expected[name] = " ".join(title)
            assert {entry.id: entry.name for entry in store.entries()} == expected
        assert {path.name for path in store.paths.results.glob("*")} == expected.keys()


@seeded
@given(outputs, st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_damaged_stage_is_absent_or_whole_and_never_different(output, where, bits):
    task = Task("a:b", {}, "", ("", 0))
    with tempfile.TemporaryDirectory() as folder:
        (cache := StageCache(Path(folder))).save(task, output)
        np.testing.assert_equal(StageCache(cache.folder).load(task), output)
        content = bytearray(cache.path(task).read_bytes())
        content[int(where * len(content))] ^= bits
        cache.path(task).write_bytes(content)
        if (loaded := StageCache(cache.folder).load(task)) is not None:
            np.testing.assert_equal(loaded, output)


@seeded
@given(st.integers(0, 2), st.integers(0, 2))
def test_a_stage_is_found_only_with_the_input_that_it_was_made_from(first, second):
    table = Task("a:table", {}, "", ("", 0))
    score = Task("a:score", {}, "", ("", 0), needs={"table": table})
    with tempfile.TemporaryDirectory() as folder:
        cache = StageCache(Path(folder))
        for task, value in ((table, first), (score, first), (table, second)):
            cache.save(task, {"value": np.array(value)})
        assert StageCache(cache.folder).has(score) == (first == second)


@seeded
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "name": words,
            "n": st.lists(st.integers(10, 500), max_size=3),
            "attacks": st.lists(st.sampled_from(["mia", "aia", "marginals"]), max_size=3),
            "seed": st.lists(st.integers(0, 2**63 - 1), min_size=1, max_size=2),
            "control_output": st.booleans(),
            "options": st.lists(st.none() | st.integers(1, 9), min_size=1, max_size=3).map(
                lambda depths: {"forest": {"max_depth": depths}}
            ),
        },
    )
)
def test_a_study_file_repeats_its_study(values):
    study = Study(**values)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.toml"
        path.write_text(dump_study(study.model_dump(mode="json")), encoding="utf-8")
        again = Study(**read_study(path))
    assert again == study and identity_of("study", again) == identity_of("study", study)
