"""`leaklab audit`: the study's measures for a synthetic table that any tool made."""

from typing import Annotated, Any

from leaklab.base.settings import Settings
from leaklab.cli import options
from leaklab.cli.options import flag, given, split
from leaklab.cli.running import runs_work


@options.with_table_flags
@runs_work
def audit(
    table: dict[str, Any],
    train: Annotated[str, flag(None, "The real rows that the generator saw.", metavar="FILE")],
    holdout: Annotated[str, flag(None, "Real rows that it never saw.", metavar="FILE")],
    synthetic: Annotated[str, flag(None, "Its output.", metavar="FILE")],
    attacks: options.Attacks = None,
    targets: options.Targets = None,
    sensitive_as_input: options.SensitiveAsInput = None,
    mia_model: options.MiaModel = None,
    references: options.References = None,
    name: options.Name = None,
    seed: options.Seed = None,
) -> Settings:
    """Measure and attack a synthetic table made by any tool. Every attack runs by default."""
    from leaklab.audit import Audit

    flags = given(
        attacks=split(attacks),
        targets=split(targets),
        sensitive_as_input=sensitive_as_input,
        mia_model=mia_model,
        references=references,
        name=name,
        seed=seed,
    )
    return Audit(data=train, holdout=holdout, synthetic=synthetic, **table, **flags)
