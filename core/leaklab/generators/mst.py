"""MST (McKenna, Miklau and Sheldon 2021): noisy counts over a private tree of pairs of columns.

Pairs are scored as in AIM, which penalises a pair with many bins, as noise would drown its counts.
"""

from functools import partial

from leaklab.generators.base import Generator, Training
from leaklab.generators.private import BinnedTable, PrivateSettings, privacy_notes
from leaklab.utils.arrays import Output, Progress

COLUMNS_SHARE = 0.25
"""The single columns' share of the budget left after choosing the bins. The rest is for pairs."""


def generate(
    training: Training, settings: PrivateSettings, seed: int, progress: Progress, epsilon: float
) -> Output:
    table = BinnedTable(training, settings, seed, epsilon)
    table.measure_columns(COLUMNS_SHARE * table.accountant.left)
    progress(0.2, "selecting pairs of columns")
    varying = [i for i, size in enumerate(table.sizes) if size > 1]
    table.measure_forest(varying, len(varying) - 1, table.accountant.left)
    progress(0.6, "fitting the marginals")
    return {"rows": table.sample(table.fit(), table.output_size)}


ENTRY = Generator(
    name="mst",
    title="MST (private)",
    explanation="Privately picks a tree of the most related pairs of columns, and samples from "
    "their noisy counts, with (ε, δ)-differential privacy.",
    phrase="MST, with (ε, δ)-differential privacy through OpenDP",
    colour="indigo",
    generate=generate,
    seconds=lambda work: 0.5 + 0.002 * work.columns**2 + 2e-7 * work.rows * work.columns,
    memory=lambda work: 1e8 + 40 * (work.width + 16 * work.columns) ** 2,
    settings=PrivateSettings,
    axes=("epsilon",),
    private=True,
    slow=True,
    notes=partial(privacy_notes, "mst"),
    version=2,
    libraries=("opendp",),
)
