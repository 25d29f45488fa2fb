"""The settings of a search for a safe synthetic table."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from pydantic import Field, field_validator

from leaklab.audit.settings import Audit, AuditConfig
from leaklab.generators import GENERATORS
from leaklab.study.settings import MAX_ROWS, MIN_MEMBERS
from leaklab.utils.messages import listed
from leaklab.utils.settings import Several

ROOM = 0.2
"""The safety margin: each tolerance is moved this fraction of the way towards its chance level."""


def tightened(settings: Mapping[str, Any]) -> dict[str, float]:
    """Return the audit's tolerances, each tightened by the safety margin `ROOM`."""
    chances = {"max_auc": 0.5, "max_tpr": 0.01, "max_attribute_excess": 0.0}
    return {
        name: round(settings[name] - ROOM * (settings[name] - chance), 6)
        for name, chance in chances.items()
    }


class Search(AuditConfig):
    """What to search for: a useful synthetic table that passes an audit.

    `data` is the real table. See docs/synthesize.md.

    Example:
        Search(data="patients.csv", label="outcome", epsilon=3, minutes=10)
    """

    needs_label: ClassVar[bool] = False

    minutes: float = Field(
        default=4,
        gt=0,
        le=10_000,
        title="Minutes",
        description="The time budget. The search ends sooner if a table is as useful as real data.",
    )
    epsilon: float | None = Field(
        default=None,
        ge=0.001,
        le=1000,
        title="Privacy budget ε",
        description="Try only differentially private generators, with at most this ε.",
    )
    rows: int | None = Field(
        default=None,
        ge=MIN_MEMBERS,
        le=MAX_ROWS,
        title="Rows to release",
        description="How many synthetic rows to make. By default, as many as the generator learns "
        "from.",
    )
    generators: Several[str] = Field(
        default=(),
        title="Generators",
        description="The generators to try. By default, all of them.",
    )

    @field_validator("options")
    @classmethod
    def _changed_options(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Keep every option, even a default, since naming one stops the search from varying it."""
        return options

    def audit(self, holdout: str, *, with_room: bool = False) -> Audit:
        """The settings to audit a candidate on `holdout`. `with_room` tightens the tolerances."""
        shared: dict[str, Any] = {name: getattr(self, name) for name in AuditConfig.model_fields}
        shared["options"] = {k: own for k, own in self.options.items() if k not in GENERATORS}
        shared |= tightened(shared) if with_room else {}
        return Audit(**shared | {"name": "", "holdout": holdout, "synthetic": "synthetic.csv"})

    def _problems(self) -> Iterator[str]:
        self.audit("holdout")  # Raises if any of the settings shared with an audit is invalid.
        if left_out := self.attacks_left_out:
            yield f"No table can pass without the attacks {listed(left_out)}. Leave out `attacks`."
        yield from GENERATORS.problems(self.generators)
        for entry in (GENERATORS[name] for name in self.generators if name in GENERATORS):
            if entry.role != "generator":
                yield f"{entry.name} is only there for comparison, so it cannot make a release."
            elif self.epsilon and not entry.private:
                yield f"{entry.name} is not differentially private, so --epsilon rules it out."
