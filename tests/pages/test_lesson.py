"""The addresses in docs/teaching.md open. `tests/test_docs.py` checks its figures."""

import re
from pathlib import Path

import pytest

LESSON = " ".join((Path(__file__).parents[2] / "docs" / "teaching.md").read_text("utf-8").split())


@pytest.mark.parametrize("address", sorted(set(re.findall(r"`/(\w*\?[^`]+)`", LESSON))))
def test_each_address_of_the_demo_opens_with_nothing_to_compute(visit, address):
    page, _, query = address.partition("?")
    choices = dict(pair.split("=") for pair in query.split("&"))
    visitor = visit(page or "compare", **choices)
    assert not visitor.errors and not visitor.starting("Run (")
    assert "view" not in choices or choices["view"] in visitor.views
