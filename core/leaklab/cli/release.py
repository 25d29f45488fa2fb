"""`leaklab release` and `leaklab wiretap`: mechanisms that learn to hide a secret."""

from typing import Annotated

import typer

from leaklab.base.settings import Settings
from leaklab.cli import options
from leaklab.cli.options import flag, given, split
from leaklab.cli.running import runs_work

_TRAINING = "Training"
_Digits = Annotated[str | None, flag(None, "shipped, openml, or a folder of MNIST's IDX files.")]
_Steps = Annotated[str | None, flag(_TRAINING, "Steps for each point.", metavar="INT")]
_AdversarySteps = Annotated[str | None, flag(_TRAINING, "For each step; 3.", metavar="INT")]
_FreshSteps = Annotated[str | None, flag(_TRAINING, "For fresh adversaries; 500.", metavar="INT")]


@runs_work
def release(
    source: Annotated[str, typer.Argument(metavar="digits|gaussian|pair")],
    sees: Annotated[str | None, flag(None, "useful, both, or the two in turn.")] = None,
    weights: Annotated[str | None, flag(None, "Distortion weights, a point each.")] = None,
    budgets: Annotated[str | None, flag(None, "Distortion budgets, a point each.")] = None,
    digits: _Digits = None,
    correlation: Annotated[str | None, flag(None, "For gaussian; 0.85.")] = None,
    symbols: Annotated[str | None, flag(None, "For pair: its alphabet's size; 10.")] = None,
    mismatch: Annotated[str | None, flag(None, "For pair: P(secret differs); 0.4.")] = None,
    wiring: Annotated[str | None, flag(_TRAINING, "For digits: bottleneck or free.")] = None,
    loss: Annotated[str | None, flag(_TRAINING, "For digits: cross-entropy or equalise.")] = None,
    steps: _Steps = None,
    adversary_steps: _AdversarySteps = None,
    fresh_steps: _FreshSteps = None,
    name: options.Name = None,
    seed: options.Seed = None,
) -> Settings:
    """Train adversarial release mechanisms (PPAN), and measure leakage against distortion."""
    from leaklab.release.settings import Release

    flags = given(sees=split(sees), weights=split(weights), budgets=split(budgets), digits=digits)
    flags |= given(correlation=correlation, symbols=symbols, mismatch=mismatch, wiring=wiring)
    flags |= given(loss=loss, steps=steps, adversary_steps=adversary_steps, fresh_steps=fresh_steps)
    return Release(source=source, **flags, **given(name=name, seed=seed))


@runs_work
def wiretap(
    bob_snr: Annotated[str | None, flag(None, "Bob's signal-to-noise ratio in dB; 10.")] = None,
    eve_snr: Annotated[str | None, flag(None, "Eve's signal-to-noise ratio in dB; 5.")] = None,
    uses: Annotated[str | None, flag(None, "Channel symbols for each image; 32.")] = None,
    weights: Annotated[str | None, flag(None, "Privacy weights, a code each.")] = None,
    loss: Annotated[str | None, flag(None, "cross-entropy, equalise, or both.")] = None,
    digits: _Digits = None,
    steps: _Steps = None,
    adversary_steps: _AdversarySteps = None,
    fresh_steps: _FreshSteps = None,
    name: options.Name = None,
    seed: options.Seed = None,
) -> Settings:
    """Train codes that carry a digit to Bob and hide its label from Eve."""
    from leaklab.release.settings import Wiretap

    flags = given(bob_snr_db=bob_snr, eve_snr_db=eve_snr, uses=uses, weights=split(weights))
    flags |= given(losses=split(loss), digits=digits, steps=steps, fresh_steps=fresh_steps)
    return Wiretap(**flags, **given(adversary_steps=adversary_steps, name=name, seed=seed))
