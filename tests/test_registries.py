"""Only a registry's entries name a generator or an attack. Other code asks the entry."""

import ast
from pathlib import Path

from leaklab.attacks import ATTACKS
from leaklab.generators import GENERATORS

ROOT = Path(__file__).parents[1]
MAY_NAME = {
    "core/leaklab/generators": "the entries",
    "core/leaklab/attacks": "the entries",
    "core/leaklab/metrics/registry.py": "the metric that is called like its attack",
    "core/leaklab/storage/study_file.py": "the presets, which are studies",
    "core/leaklab/storage/precomputed_grid.py": "the dial's positions, which are studies",
    "core/leaklab/storage/migrations.py": "what earlier formats stored",
    "core/leaklab/study/settings.py": "the defaults, which --help shows without a registry",
    "core/leaklab/report/methods.py": "the original study's metrics",
    "core/leaklab/report/charts/diagrams.py": "the original study's metrics",
    "pages/widgets/learn": "lessons about particular ones",
}
NAMES = {*GENERATORS, *ATTACKS} - {"histories"}
"""That one is also the name of a risk, and of what an attack may need."""


def test_no_other_file_names_a_generator_or_an_attack():
    files = [*ROOT.glob("core/**/*.py"), *ROOT.glob("pages/**/*.py"), ROOT / "app.py"]
    named = [
        f"{file.relative_to(ROOT)}:{node.lineno}: {node.value}"
        for file in files
        if not any(file.is_relative_to(ROOT / place) for place in MAY_NAME)
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in NAMES
    ]
    assert len(files) > 100 and named == []
