"""`leaklab run`: a study from flags, a study file or a preset."""

from pathlib import Path
from typing import Annotated, Any

import typer

from leaklab.base.settings import Settings
from leaklab.cli import options
from leaklab.cli.options import PROTOCOL, flag, given, split
from leaklab.cli.running import runs_work
from leaklab.generators import GENERATORS

_SETTINGS = "; ".join(
    f"{name}: {', '.join(generator.settings.model_fields)}"
    for name, generator in GENERATORS.items()
    if generator.settings.model_fields
)


@options.with_table_flags
@runs_work
def run(
    table: dict[str, Any],
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", show_default=False)
    ] = None,
    preset: Annotated[str | None, flag(None, "paper or paper-sweep.")] = None,
    data: Annotated[str | None, flag(None, "acs-ma-2018, adult, a census name or a file.")] = None,
    n: Annotated[str | None, flag(None, "Distinct people, such as 500,5000.", "--n")] = None,
    m: Annotated[str | None, flag(None, "Rows after repetition, such as 100000.", "--m")] = None,
    generators: Annotated[str | None, flag(None, f"Any of {', '.join(GENERATORS)}.")] = None,
    attacks: options.Attacks = None,
    epochs: Annotated[str | None, flag(None, "For the neural generators; 20.")] = None,
    epsilon: Annotated[str | None, flag(None, "Privacy budgets for dp; 1.")] = None,
    defence: Annotated[str | None, flag(None, "Any of ppan, ppan-score, quantile.")] = None,
    settings: Annotated[
        list[str] | None, flag(PROTOCOL, f"Such as cart.leaf=50. {_SETTINGS}.", "--set")
    ] = None,
    targets: options.Targets = None,
    members: Annotated[
        str | None, flag(PROTOCOL, "drawn, or training for the whole training part.")
    ] = None,
    sensitive_as_input: options.SensitiveAsInput = None,
    mia_model: options.MiaModel = None,
    references: options.References = None,
    reference_generator: Annotated[
        str | None, flag(PROTOCOL, "What reference models use; cart for a slow generator.")
    ] = None,
    name: options.Name = None,
    seed: options.Seed = None,
) -> Settings:
    """Compare generators with real data. Flags override the study file, and that the preset."""
    from leaklab.store import study_file
    from leaklab.store.kinds import kind_in, work_from

    values = study_file.preset(preset) if preset else {}
    values |= study_file.read_study(study) if study else {}
    flags = table | given(
        data=data,
        n=split(n),
        m=split(m),
        generators=split(generators),
        attacks=split(attacks),
        epochs=split(epochs),
        epsilon=split(epsilon),
        defences=split(defence),
        targets=split(targets),
        members=members,
        sensitive_as_input=sensitive_as_input,
        mia_model=mia_model,
        references=references,
        reference_generator=reference_generator,
        seed=seed,
    )
    if settings:
        flags["options"] = options.generator_options(settings, values.get("options", {}))
    if flags:  # A changed study must not keep the name of the one it started from.
        values.pop("name", None)
    values |= flags | given(name=name)
    return work_from(kind_in(values), values)
