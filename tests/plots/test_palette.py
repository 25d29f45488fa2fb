"""Colours: generators are told apart, and shades follow the order of a setting."""

from itertools import combinations

import numpy as np
from PIL import Image, ImageCms

from leaklab.generators import GENERATORS
from leaklab.plots import palette

TO_LAB = ImageCms.buildTransform(
    ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB"
)


def lab(style):
    light, a, b = TO_LAB.apply(Image.new("RGB", (1, 1), style.colour)).getpixel((0, 0))
    return np.array([light / 2.55, a, b])


def test_no_two_generators_look_alike():
    for first, second in combinations(GENERATORS, 2):
        one, other = palette.generator_style(first), palette.generator_style(second)
        assert np.linalg.norm(lab(one) - lab(other)) > 20, (first, second)
        assert (one.marker, one.dash) != (other.marker, other.dash), (first, second)


def test_shades_get_darker_along_a_setting():
    real, *epochs = palette.distinct([palette.BLUE, *[palette.PINK] * 4])
    assert real == palette.BLUE
    assert (np.diff([lab(style)[0] for style in epochs]) < -8).all()
    assert len({style.marker for style in epochs}) == 4
