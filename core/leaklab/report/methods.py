"""A methods paragraph from a result's settings, and how they differ from the original study's."""

from collections.abc import Iterator
from string import Template
from typing import Any

import pandas as pd

from leaklab.adversarial.defences import DEFENCES
from leaklab.attacks import ATTACKS, ORIGINAL, needs_of, references_used
from leaklab.execution.results import Result
from leaklab.generators import ORIGINAL_GENERATOR
from leaklab.metrics.registry import describe
from leaklab.metrics.statistics import ALPHA
from leaklab.models.targets import FOREST, TARGETS
from leaklab.report.arms import ORIGINAL_SIZES, Chosen, ShownArm, arms_of, rows_of, values_of
from leaklab.report.selection import describe_attack, held_metrics, unit_of
from leaklab.report.sentences import cautions, comparison_phrase, privacy_lines, table_title
from leaklab.report.words import in_sentence, number, paragraph
from leaklab.study.arms import describe_choice
from leaklab.study.comparisons import deciding_test
from leaklab.study.settings import Study
from leaklab.utils.messages import listing, share

_ORIGINAL_TABLE = "acs-al-2018"
_ORIGINAL_EPOCHS = 300
_PUBLISHED_MIA = 0.54


def methods(result: Result) -> str:
    """The methods paragraph of a study or an audit."""
    manifest, audit = result.manifest, result.manifest.kind == "audit"
    versions = listing(f"{name} {version}" for name, version in manifest.libraries.items())
    seed = manifest.settings["seed"]
    seeds = (
        f"seeds were {listing(map(str, seed))}" if isinstance(seed, list) else f"seed was {seed}"
    )
    return paragraph(
        *_data(result),
        *(_audit_design(result) if audit else _study_design(result)),
        *_measures(result),
        *_attacks(result),
        *_tests(result),
        *([] if audit else _protocol(result)),
        "" if manifest.complete else "The result is partial: some parts did not finish.",
        *cautions(result),
        f"The {seeds}, and the software {versions}.",
    )


def beside_original(result: Result, arms: Chosen = None) -> list[str]:
    """Sentences that compare the original study's scores with ours, if this study repeats it."""
    if not (arm := _replication(result, arms)):
        return []
    utility, quality, mia = map(arm.mean_text, ("utility", "quality", "mia"))
    low, high = map(number, arm.estimate("mia")[1:])
    published = (
        "Published, for CTGAN at N = 5,000: utility and quality above 0.7, and membership "
        f"inference (MIA) of {_PUBLISHED_MIA}."
    )
    ours = (
        f"We find, with {arm.prose_name()}: utility {utility}, quality {quality}, and MIA {mia} "
        f"(95% interval {low} to {high}), where 0.5 is guessing."
    )
    if (strongest := arm.findings.membership.own) and strongest.attack != describe("mia").attack:
        ours += f" A stronger attack reaches an AUC of {number(strongest.value)}."
    return [published, ours]


def setups_table(result: Result, arms: Chosen = None) -> pd.DataFrame:
    """The original study's set-up beside this one's, if it repeats that study."""
    if not (arm := _replication(result, arms)):
        return pd.DataFrame()
    settings = result.manifest.settings
    members = {
        "drawn": "The N people whom the generator saw",
        "training": "The whole training part",
    }
    rows = [
        ("Table", "Employment, Alabama 2018", table_title(result)),
        ("Generator", ORIGINAL_GENERATOR.title, arm.entry.title),
        ("Epochs", f"Not stated; SDV's default is {_ORIGINAL_EPOCHS}", str(arm.settings["epochs"])),
        ("MIA model", "Not named", f"A {settings['mia_model']} on the loss"),
        ("Members", "Not clearly defined", members[settings["members"]]),
    ]
    return pd.DataFrame(rows, columns=["Set-up", "The original", "This study"])


def _protocol(result: Result) -> Iterator[str]:
    twice = result.manifest.settings.get("control_output")
    when = "before the generator and on its output" if twice else "once, before the generator"
    yield (
        "The protocol follows J. Aalmoes's thesis. Three details that the thesis leaves open were "
        f"settled as follows: overfitting control (OVR CTRL) ran {when}; quality is the SDMetrics "
        "score; and the attribute attack reads predictions, since a forest has no logits."
    )
    if changed := _departures(result):
        yield f"This study departs from the original in: {'; '.join(changed)}."


def _departures(result: Result) -> list[str]:
    """Phrases for each way a study differs from the original (CTGAN, Alabama 2018, N = 5,000)."""
    settings, data, arms = result.manifest.settings, result.manifest.data, arms_of(result)
    made = list(dict.fromkeys(arm.entry.title for arm in arms if arm.synthetic))
    found = []
    if data["name"] != _ORIGINAL_TABLE:
        found.append(f"the table ({table_title(result)}, not Alabama 2018)")
    elif any(settings.get(role) for role in ("label", "sensitive", "protected", "drop", "person")):
        found.append("the choice of columns")
    if made != [ORIGINAL_GENERATOR.title]:
        had = f"where it had {ORIGINAL_GENERATOR.title} alone"
        found.append(f"the generators ({listing(made) or 'none'}, {had})")
    for key, default in (ORIGINAL_SIZES | {"epochs": _ORIGINAL_EPOCHS}).items():
        if (values := values_of(arms, key)) and values != [default]:
            name = describe_choice(key).short
            found.append(f"{name} ({listing(values)}, where it had {default:,})")
    for generator, options in settings["options"].items():
        found += [f"{generator}.{key} = {_values(value)}" for key, value in options.items()]
    switches = {
        f"the target ({_targets(settings)})": settings["targets"] != [FOREST.name],
        "the attribute being an input of the target": settings["sensitive_as_input"],
        "the whole training part counting as members": settings["members"] == "training",
        "a forest as the membership model": settings["mia_model"] == "forest",
        "the defences": settings["defences"],
        "the further membership attacks": set(settings["attacks"]) - set(ORIGINAL),
    }
    return found + [text for text, used in switches.items() if used]


def _replication(result: Result, arms: Chosen) -> ShownArm | None:
    """The arm that repeats the original study: the longest-trained CTGAN at its N and M.

    There is none unless the table is a census, and CTGAN is the only generator shown.
    """
    made = [arm for arm in arms_of(result, arms) if arm.synthetic]
    only_ctgan = all(arm.generator.startswith(ORIGINAL_GENERATOR.name) for arm in made)
    if not only_ctgan or not str(result.manifest.data["name"]).startswith("acs-"):
        return None
    finished = [a for a in made if not a.defended and not a.findings.running and "mia" in a.summary]
    repeats = [arm for arm in finished if ORIGINAL_SIZES.items() <= arm.settings.items()]
    return max(reversed(repeats), key=lambda arm: arm.settings["epochs"], default=None)


def _values(value: Any) -> str:
    values = value if isinstance(value, list) else [value]
    return listing((f"{one:g}" if isinstance(one, float) else one for one in values), "or")


def _targets(settings: dict[str, Any]) -> str:
    """The target models in words. A `$setting` in an entry's phrase becomes the study's value."""

    def described(name: str) -> str:
        if name not in TARGETS:
            return name
        fields = TARGETS[name].settings.model_fields
        chosen = settings.get("options", {}).get(name, {})
        texts = {key: _values(chosen.get(key, field.default)) for key, field in fields.items()}
        return Template(TARGETS[name].phrase).safe_substitute(texts)

    return listing(map(described, settings["targets"]), "or")


def _data(result: Result) -> Iterator[str]:
    data = result.manifest.data
    people = f" of {data['people']:,} people" if data["people"] != data["rows"] else ""
    size = f"{data['rows']:,} rows{people} and {len(data['columns'])} columns"
    held_out = " and its holdout" if result.manifest.kind == "audit" and data["test_rows"] else ""
    yield f"The data were {table_title(result)}{held_out}, with {size}."
    if data["label"] is None:
        yield "There was no label."
    elif data["positive"] is not None:
        yield f"The label was {data['label']} (positive: {data['positive']})."
    else:
        kind = "a number" if data["label_kind"] == "number" else f"{data['classes']} classes"
        yield f"The label was {data['label']} ({kind})."
    if data["sensitive"] is None:
        yield "There was no sensitive attribute."
    elif data["protected"] is None:
        yield f"The sensitive attribute was {data['sensitive']} ({data['groups']} groups)."
    else:
        protected = f"protected: {data['protected']}, {data['protected_share']:.1%} of rows"
        yield f"The sensitive attribute was {data['sensitive']} ({protected})."


def _audit_design(result: Result) -> Iterator[str]:
    members = arms_of(result)[0].settings["n"]
    holdout = " and a holdout of real people (the non-members)"
    yield (
        f"A synthetic table made elsewhere was audited against the {members:,} people "
        "it was trained on (the members)"
        f"{holdout if result.manifest.data['test_rows'] else ', with no holdout'}."
    )


def _study_design(result: Result) -> Iterator[str]:
    arms, by_quantile = arms_of(result), result.manifest.data.get("label_kind") == "number"
    strata = "the label's quantiles" if by_quantile else "label"
    yield (
        f"In each of five folds, stratified by {strata}, N = {_values(values_of(arms, 'n'))} "
        "people (the members) were drawn from the training part, repeated floor(M / N) times with "
        f"M = {_values(values_of(arms, 'm'))}, and shuffled."
    )
    entries = {arm.generator: arm.entry for arm in arms}.values()
    named = (f"{one.name} ({one.phrase})" if one.phrase else one.name for one in entries)
    yield f"Each generator was fitted on that table and sampled as many rows: {listing(named)}."
    if epochs := values_of(arms, "epochs"):
        yield f"Neural generators trained for {_values(epochs)} epochs."
    if budgets := values_of(arms, "epsilon"):
        yield f"Private generators were given ε = {_values(budgets)}."
        yield from privacy_lines(result)
    if names := result.manifest.settings["defences"]:
        yield (
            f"With a defence ({listing(DEFENCES[n].title if n in DEFENCES else n for n in names)}"
            "), the target's predictions passed through a mechanism fitted on training rows that "
            "were not members."
        )


def _measures(result: Result) -> Iterator[str]:
    settings, data = result.manifest.settings, result.manifest.data
    if "utility" in held_metrics(result):
        reads = "with" if settings["sensitive_as_input"] else "without"
        attribute = "" if data["sensitive"] is None else f" {reads} the sensitive attribute"
        yield (
            f"The target model, {_targets(settings)}, was trained on each generator's output"
            f"{attribute}. Utility is its {in_sentence(unit_of(result, 'utility'))} on the real "
            "held-out rows (the non-members)."
        )
    yield "Quality is the SDMetrics score of the output against the members, without subsampling."


def _attacks(result: Result) -> Iterator[str]:
    """A sentence for each attack that gave a score."""
    settings, scored = result.manifest.settings, {describe(m).attack for m in held_metrics(result)}
    known = dict.fromkeys([*ATTACKS, *settings["attacks"]])
    ran = [describe_attack(name) for name in known if name in scored]
    if not ran:
        yield "No attack was scored."
    for attack in ran:
        fields = {name: Study.model_fields[name] for name in attack.evaluator_options}
        options = (
            f"{field.title}: {settings[name]}"
            for name, field in fields.items()
            if settings.get(name, field.default) != field.default
        )
        chosen = "".join(f" ({in_sentence(option)})" for option in options)
        does = in_sentence(attack.explanation.split(". ")[0]).rstrip(".")
        yield f"{attack.title}: {does}{chosen}."
    if any(attack.own_metrics for attack in ran):
        yield "An attack's balanced accuracy is on people it did not learn from, over five splits."
    if any(attack.combines for attack in ran):
        yield (
            "A combination of attacks learns from true membership, so it is an auditor's estimate "
            "of what a well-informed attacker could do. It is scored on other people."
        )
    names = scored & ATTACKS.keys()
    if "references" in needs_of(names, result.manifest.data["label"] is not None):
        count = references_used(names, settings["references"])
        # Version 1 of the strongest attack used every reference model.
        if result.manifest.versions.get("strongest attack", 1) == 1:
            count = settings["references"]
        yield f"There were {count} reference models for each fold."


def _tests(result: Result) -> Iterator[str]:
    test = deciding_test(result)
    if test == "bootstrap":
        yield "Intervals (95%) come from a bootstrap over people."
    else:
        checks = {
            "ANOVA": "and by a paired t-test and a 95% interval on the five fold means",
            "paired": "on the fold means of all seeds (Nadeau and Bengio, 2003)",
        }
        comparison = comparison_phrase(result)
        yield f"Scores were compared by {comparison}, {checks[test]}, at p < {ALPHA}."
    yield (
        "A leak is found when any one-sided test against chance is significant after Bonferroni's "
        f"correction, to {share(ALPHA)} false alarms for each generator, setting and threat. "
        "Finding none says only that these attackers found none. A leak that is found, but is not "
        "shown to be above the tolerances, is called a trace."
    )
    if not rows_of(result, "detection").empty:
        yield (
            "The detection limit was measured by replacing rows of the release with copies of "
            "random members, and testing again."
        )
