"""An audit's settings: a synthetic table made by any tool, with the real tables around it."""

from collections.abc import Iterator

from pydantic import Field

from leaklab.attacks import ATTACKS, needed_for_a_pass
from leaklab.data.spec import TableName
from leaklab.generators import GENERATORS
from leaklab.study.findings.inputs import Tolerances
from leaklab.study.settings import EvaluationConfig, Seed
from leaklab.utils.settings import Several

_DEFAULTS = Tolerances()


class AuditConfig(EvaluationConfig):
    """The attacks and tolerances, which an `Audit` and a search for a safe table share."""

    attacks: Several[str] = Field(
        default=tuple(ATTACKS),
        title="Attacks",
        description="The attacks to run. By default, all that the tables allow. To pass, an audit "
        "must run 'strongest', and also 'aia' if there is a sensitive attribute.",
    )
    key_columns: Several[str] = Field(
        default=(),
        title="Key columns",
        description="The columns that an outsider may know about a person, used to test for "
        "singling out. By default, the columns that are found to be copied, or else all.",
    )
    max_auc: float = Field(
        default=_DEFAULTS.max_auc,
        ge=0.5,
        le=1,
        title="Tolerated AUC",
        description="To pass, the strongest attack's AUC must be shown to be within this. An AUC "
        "that is shown to be above it fails.",
    )
    max_tpr: float = Field(
        default=_DEFAULTS.max_tpr,
        ge=0.01,
        le=1,
        title="Tolerated rate at 1%",
        description="The share of members that a leak may pick out, at 1% false positives. A leak "
        "that is shown to be above it fails.",
    )
    max_detection_limit: float = Field(
        default=_DEFAULTS.max_detection_limit,
        gt=0,
        le=1,
        title="Tolerated detection limit",
        description="To pass, the audit must be able to catch copies of this share of the members.",
    )
    max_attribute_excess: float = Field(
        default=_DEFAULTS.max_attribute_excess,
        ge=0,
        le=1,
        title="Tolerated attribute leak",
        description="How much better the sensitive attribute may be guessed with the synthetic "
        "table than with other people's real rows, in balanced accuracy.",
    )
    seed: Seed = Field(default=0, title="Seed", description="Fixes every random choice.")

    @property
    def attacks_left_out(self) -> list[str]:
        """The attacks that an audit must run to pass, but that are missing from `attacks`."""
        return [name for name in needed_for_a_pass() if name not in self.attacks]


class Audit(AuditConfig):
    """What to audit: a synthetic table, the real table behind it, and a holdout.

    `data` is the table that the generator was trained on. See docs/audit.md.
    """

    holdout: TableName | None = Field(
        default=None,
        title="Holdout table",
        description="Real rows that the generator never saw. Without them no attack can be scored.",
    )
    synthetic: TableName = Field(title="Synthetic table", description="The generator's output.")

    def _problems(self) -> Iterator[str]:
        yield from super()._problems()
        for name in self.options:
            if name in GENERATORS:
                yield f"An audit runs no generator, so it takes no settings for {name}."
            for setting in self.swept_settings(name):
                yield f"An audit takes one value for {name}.{setting}. Only a study takes a list."
