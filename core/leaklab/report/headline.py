"""What a reader must see first of any result, wherever it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from leaklab.execution.results import Result
from leaklab.report.answer import answer, failures
from leaklab.report.arms import Chosen, arms_of
from leaklab.report.choice import best_setting
from leaklab.storage.migrations import outdated_warning


@dataclass(frozen=True)
class Headline:
    """`text` is one sentence, and `advice` what to do about it.

    verdict: an audit's pass, review or fail.
    tone: "leak", "caution" or "clear".
    caveats: what weakens or adds to the sentence.
    warnings: those of the result's that nothing else here states.
    """

    name: str
    text: str
    tone: str
    verdict: str = ""
    advice: str = ""
    evidence: Sequence[str] = ()
    caveats: Sequence[str] = ()
    warnings: Sequence[str] = ()


def headline(result: Result, arms: Chosen = None) -> Headline:
    manifest, verdict, advice = result.manifest, result.verdict or {}, ""
    if own := own_module(result):
        text, tone, caveats = own.verdict(result), "", failures(result)
    else:
        said = answer(result, arms)
        text, tone, caveats = said.text, said.tone, said.caveats
        if manifest.kind == "study" and sum(a.contender for a in arms_of(result, arms)) > 1:
            choice = best_setting(result, arms)
            advice = f"{choice.text} {choice.caveat}".strip()
            caveats = [caveat for caveat in caveats if caveat not in advice]
    stated = " ".join([text, advice, *caveats])
    others = [outdated_warning(manifest, "This result"), *manifest.warnings, *failures(result)]
    return Headline(
        manifest.name,
        text,
        tone,
        verdict.get("verdict", ""),
        verdict.get("advice", advice),
        verdict.get("evidence", ()),
        caveats,
        [warning for warning in others if warning not in stated],
    )


def own_module(result: Result) -> ModuleType | None:
    """The charts, table and sentences of a kind of result that has no arms."""
    kind = result.manifest.kind
    return (
        import_module(f"leaklab.report.charts.{kind}") if kind in ("release", "wiretap") else None
    )
