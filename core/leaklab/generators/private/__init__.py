"""What the differentially private generators share: settings, noisy marginals and guarantee.

The guarantee is for replacing one member by anyone else. So each member gives one row, once, and
the number of members is public. The rows are read through OpenDP alone (see `accountant`).
"""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from leaklab.data.schema import Schema
from leaklab.generators.base import GeneratorUse, Training
from leaklab.generators.private.domains import choose_bins, undeclared_columns
from leaklab.generators.private.graphical_model import Clique, GraphicalModel, Marginal
from leaklab.utils.arrays import Array
from leaklab.utils.messages import listed
from leaklab.utils.settings import Settings

SELECTION_SHARE = 0.1
"""Of the budget for a pair of columns, the part that selects it. The rest measures it."""
MIN_SAMPLE, MAX_SAMPLE = 10_000, 50_000
"""Limits on the rows that are drawn from a model to estimate its statistics."""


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


class BinnedTable:
    """Each member's first row, cut into `bins`. The rows can be read only through the `accountant`.

    Making one spends part of the budget on choosing the bins. `sizes` counts each column's bins,
    and `marginals` collects all that has been measured. `rng` is for sampling from what has been
    released, and never for privacy noise.
    """

    def __init__(
        self, training: Training, settings: PrivateSettings, seed: int, epsilon: float
    ) -> None:
        from leaklab.generators.private.accountant import Accountant

        first_rows = training.members[np.unique(training.people, return_index=True)[1]]
        self.accountant = Accountant(first_rows, epsilon, settings.delta_spent(training.schema))
        self.bins = bins = choose_bins(training.schema, self.accountant, settings.bins)
        self.rng = np.random.default_rng(seed)
        self.output_size = self.accountant.people * training.repeats
        self.sizes = [column.size for column in bins]
        self.marginals: list[Marginal] = []
        self.encode = cached_for_rows(
            lambda rows: np.column_stack([b.encode(rows[:, i]) for i, b in enumerate(bins)])
        )
        self._true_pair_counts = cached_for_rows(
            lambda rows: _pair_counts(self.encode(rows), self.sizes)
        )

    def decode(self, drawn: Array) -> Array:
        """Turn rows of bin indices into rows of values."""
        return np.column_stack([b.decode(drawn[:, i], self.rng) for i, b in enumerate(self.bins)])

    def sample(self, model: GraphicalModel, size: int) -> Array:
        """Draw `size` rows of values from the model."""
        return self.decode(model.sample(size, self.rng))

    def measure(self, cliques: Sequence[Clique], share: float) -> list[Marginal]:
        """Measure, record and return the cliques' noisy marginals, spending `share` in total."""

        def counts(rows: Array) -> list[Array]:
            return [self.histogram(self.encode(rows), clique) for clique in cliques]

        accountant, people = self.accountant, self.accountant.people
        deviation = accountant.deviation(len(cliques), share) / people
        noisy = zip(cliques, accountant.histograms(counts, len(cliques), share), strict=True)
        found = [Marginal(clique, table / people, deviation) for clique, table in noisy]
        self.marginals += found
        return found

    def measure_columns(self, share: float) -> None:
        self.measure([(i,) for i in range(len(self.sizes))], share)

    def fit(self, iterations: int = 200) -> GraphicalModel:
        return GraphicalModel(self.sizes, self.marginals, iterations)

    def pair_scores(self, model: GraphicalModel, deviation: float) -> Callable[[Array], Array]:
        """Return a function that scores each pair of columns on the rows, with sensitivity 2.

        The score is the model's error in the pair's counts, less the error that measuring the pair
        with noise of this `deviation` would leave (McKenna et al. 2022).
        """
        people, starts = self.accountant.people, np.cumsum(self.sizes) - self.sizes
        sample = model.sample(int(np.clip(4 * people, MIN_SAMPLE, MAX_SAMPLE)), self.rng)
        expected = _pair_counts(sample, self.sizes) * (people / len(sample))
        noise = np.sqrt(2 / np.pi) * deviation * np.outer(self.sizes, self.sizes)

        def scores(rows: Array) -> Array:
            errors = np.abs(self._true_pair_counts(rows) - expected)
            return np.add.reduceat(np.add.reduceat(errors, starts, 0), starts, 1) - noise

        return cached_for_rows(scores)

    def select_pair(self, scores: Callable[[Array], Array], allowed: Array, share: float) -> Clique:
        """Privately pick a high-scoring pair of columns, among those that `allowed` marks."""
        first, second = np.nonzero(np.triu(allowed, 1))
        best = self.accountant.best(lambda rows: scores(rows)[first, second], 2, share)
        return int(first[best]), int(second[best])

    def measure_forest(self, columns: Sequence[int], pairs: int, share: float) -> None:
        """Privately select `pairs` pairs of `columns` that form no cycle, and measure them.

        The selection follows Kruskal's algorithm.
        """
        if pairs < 1:
            return
        measuring = share * (1 - SELECTION_SHARE)
        scores = self.pair_scores(self.fit(50), self.accountant.deviation(pairs, measuring))
        component, chosen = np.arange(len(self.sizes)), []
        wanted = np.isin(component, columns)
        for _ in range(pairs):
            allowed = np.outer(wanted, wanted) & (component[:, None] != component)
            first, second = self.select_pair(scores, allowed, share * SELECTION_SHARE / pairs)
            component[component == component[second]] = component[first]
            chosen.append((first, second))
        self.measure(chosen, measuring)

    def histogram(self, binned: Array, clique: Clique) -> Array:
        """The joint counts of the clique's columns, in rows of bin indices."""
        shape = [self.sizes[i] for i in clique]
        cells = np.ravel_multi_index(tuple(binned[:, i] for i in clique), shape)
        return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)


def cached_for_rows(statistic: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Cache the latest result of `statistic`, since many queries pass it the same rows."""
    latest: list[Array] = []

    def cached(rows: Array) -> Array:
        if not latest or latest[0] is not rows:
            latest[:] = rows, statistic(rows)
        return latest[1]

    return cached


def _pair_counts(binned: Array, sizes: Sequence[int]) -> Array:
    """The co-occurrence counts of every two bins, with all columns' bins in one sequence."""
    from scipy.sparse import csr_array

    positions = (binned + np.cumsum(sizes) - sizes).ravel()
    starts = np.arange(0, len(positions) + 1, len(sizes))
    one_hot = csr_array((np.ones(len(positions)), positions, starts), (len(binned), sum(sizes)))
    return (one_hot.T @ one_hot).toarray()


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
            "classes that --merge-rare merges, the offset subtracted from numbers above 2^53, the "
            "notes shown with a downloaded table"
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
    if merged := [column.name for column in schema.columns if column.merged]:
        yield (
            f"{name} leaves {listed(merged)} blank, because the guarantee cannot cover the merging "
            "of rare categories. To keep such a column, declare its values under 'domains', or "
            "group them into fewer categories."
        )
