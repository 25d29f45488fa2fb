"""What the differentially private generators share: their settings, first step and guarantee.

The guarantee is for replacing one member by anyone else. So each member gives one row, once, and
the number of members is public. The rows are read through OpenDP alone (see `accountant`).
"""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from leaklab.data.schema import Schema
from leaklab.generators.base import GeneratorUse, Training
from leaklab.generators.private.domains import choose_bins, undeclared_columns
from leaklab.generators.private.marginals import BinnedTable
from leaklab.utils.phrases import listed
from leaklab.utils.settings import Settings


class PrivateSettings(Settings):
    pure: ClassVar[bool] = False
    """Whether the generator is pure ε-DP (δ = 0) when all columns' possible values are declared."""

    bins: int = Field(
        default=16,
        ge=2,
        le=200,
        title="Bins",
        description="How many ranges each column of numbers or dates is divided into.",
    )
    delta: float = Field(
        default=1e-6,
        ge=1e-15,
        le=1e-3,
        title="δ",
        description="The chance that the ε guarantee fails. Keep it well below 1 / N.",
    )

    def delta_spent(self, schema: Schema) -> float:
        """The δ of the guarantee on a table with this schema."""
        return 0.0 if self.pure and not undeclared_columns(schema) else self.delta


def binned_table(
    training: Training, settings: PrivateSettings, seed: int, epsilon: float
) -> BinnedTable:
    """Give each member's first row to a privacy accountant, and return the table cut into bins."""
    from leaklab.generators.private.accountant import Accountant

    rows = training.members[np.unique(training.people, return_index=True)[1]]
    accountant = Accountant(rows, epsilon, settings.delta_spent(training.schema))
    bins = choose_bins(training.schema, accountant, settings.bins)
    return BinnedTable(accountant, bins, np.random.default_rng(seed))


def privacy_notes(name: str, uses: Sequence[GeneratorUse]) -> Iterator[str]:
    """Yield the notes that state the privacy guarantee of the generator `name`, and its limits."""
    schema = uses[0].schema
    budgets = sorted({(use.epsilon, use.settings.delta_spent(schema)) for use in uses})
    stated = "; ".join(f"ε = {epsilon:g}, δ = {delta:g}" for epsilon, delta in budgets)
    yield (
        f"{name} is differentially private, with {stated}. That protects each of the N members "
        "in one synthetic table. Each further setting, fold or run on the same people spends the "
        "budget again."
    )
    not_covered = "the number of members, the columns' names and formats"
    if not schema.public_domain:
        not_covered += (
            ", which columns were kept and their types, the class names of a two-class label, the "
            "offset subtracted from numbers above 2^53, the notes shown with a downloaded table"
        )
    yield (
        f"The guarantee of {name} does not cover {not_covered}, or the scores and figures here, "
        "which are measured on real rows. A person with several rows is protected only if a "
        "person column says that those rows are theirs."
    )
    yield (
        f"{name} reads one row of each member, once, whatever M is. Its noise is unseeded by "
        "design, so its scores change when it is computed again."
    )
    if undeclared := [schema.names[i] for i in undeclared_columns(schema)]:
        yield (
            f"{name} spends up to half of its budget on choosing the categories and ranges of "
            f"{listed(undeclared)}. Values that few members share are left out, and a column "
            "with no common value is left blank. Declare them under 'domains' to keep every "
            "value and save that budget."
        )
