"""Numbers as they are written."""

import pytest

from leaklab.report import words


def test_no_interval_is_without_width():
    assert words.interval(0, 0) == words.interval(0.5, float("nan")) == "–"
    assert words.interval(0, 0.004, percent=True) == "0.0% to 0.40%"


@pytest.mark.parametrize(
    ("p", "text"),
    [(0.00996, "p = 0.0099"), (0.01, "p = 0.010"), (2e-5, "p < 0.001"), (0.5, "p = 0.50")],
)
def test_a_p_value_never_rounds_across_the_level(p, text):
    assert words.p_value(p) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.2, "1 second"), (42, "40 seconds"), (58, "1 minute"), (12600, "3.5 hours")],
)
def test_a_time_is_rough(seconds, text):
    assert words.duration(seconds) == text
