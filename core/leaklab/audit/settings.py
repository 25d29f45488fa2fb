"""An audit's settings: a synthetic table made by any tool, with the real tables around it."""

from pydantic import Field

from leaklab.attacks import ATTACKS
from leaklab.data.spec import TableName
from leaklab.study.settings import EvaluationConfig, Seed
from leaklab.utils.settings import Several


class Audit(EvaluationConfig):
    """`data` is the table that the generator was trained on. See docs/audit.md."""

    holdout: TableName | None = Field(
        default=None,
        title="Holdout table",
        description="Real rows that the generator never saw. Without them no attack can be scored.",
    )
    synthetic: TableName = Field(title="Synthetic table", description="The generator's output.")
    attacks: Several[str] = Field(
        default=tuple(ATTACKS),
        title="Attacks",
        description="By default, all that the tables allow.",
    )
    key_columns: Several[str] = Field(
        default=(),
        title="Key columns",
        description="What an outsider may know of a person, for singling out. By default, all.",
    )
    max_auc: float = Field(
        default=0.55,
        ge=0.5,
        le=1,
        title="Tolerated AUC",
        description="A leak fails the audit when its AUC is surely above this.",
    )
    max_tpr: float = Field(
        default=0.02,
        ge=0.01,
        le=1,
        title="Tolerated rate at 1%",
        description="A leak fails the audit when it surely picks out more than this share of the "
        "members, at 1% false positives.",
    )
    max_detection_limit: float = Field(
        default=0.05,
        gt=0,
        le=1,
        title="Tolerated detection limit",
        description="To pass, the audit must be able to catch copies of this share of the members.",
    )
    seed: Seed = Field(default=0, title="Seed", description="Everything random follows from it.")
