"""A methods paragraph, filled in from a result's own settings."""

from collections.abc import Iterator
from typing import Any

from leaklab.base.phrases import listing
from leaklab.figures.arms import ORIGINAL_SIZES, Arm, arms_of
from leaklab.figures.text.measures import ALPHA
from leaklab.runs.results import Result

_TARGETS = {
    "forest": "a random forest of 100 trees",
    "logistic": "a logistic regression",
    "boosting": "gradient-boosted trees",
    "mlp": "a neural network with one hidden layer of 64 units",
}
_GENERATORS = {
    "identity": "identity (the repeated real rows, as the baseline)",
    "cart": "cart (sequential decision trees)",
    "ctgan": "ctgan (SDV's CTGAN)",
    "ctgan-fast": "ctgan-fast (LeakLab's implementation of CTGAN)",
    "tvae": "tvae (SDV's TVAE)",
    "copula": "copula (SDV's Gaussian copula)",
    "dp": "dp (differentially private marginals, through OpenDP)",
    "disjoint": "disjoint (real rows of other people, as a negative control)",
    "independent": "independent (each column shuffled on its own)",
}
_SCORED = {
    "lira": "offline LiRA",
    "rmia": "offline RMIA",
    "dcr": "the distance to the closest record",
    "domias": "DOMIAS",
}
_CHOICES = (
    "Where that protocol is silent, overfitting control ran once, before the generator; quality is "
    "the SDMetrics score; and the attribute attack reads probabilities, since a forest has no "
    "logits."
)


def methods(result: Result) -> str:
    manifest, arms = result.manifest, arms_of(result)
    settings, audit = manifest.settings, manifest.kind == "audit"
    sentences = [_table(manifest.data), *(_audit(arms) if audit else _design(settings, arms))]
    sentences += _measures(settings)
    if audit:
        sentences.append("Intervals (95%) and tests come from a bootstrap over people.")
    else:
        sentences.append(
            f"Each arm was compared with identity by a one-way ANOVA (significant at p < {ALPHA}), "
            "and by a paired t-test and a 95% interval on the five fold means. An attack finds a "
            f"leak when a one-sided t-test of its fold means against chance has p < {ALPHA}."
        )
        sentences += ["The protocol follows J. Aalmoes's thesis.", _CHOICES]
        if changed := departures(result):
            sentences.append(f"This study departs from the original in: {'; '.join(changed)}.")
    sentences += [] if manifest.complete else ["The result is partial: some folds did not finish."]
    versions = listing(f"{name} {version}" for name, version in manifest.libraries.items())
    return " ".join([*sentences, f"The seed was {settings['seed']}, and the software {versions}."])


def departures(result: Result) -> list[str]:
    """How a study differs from the original: CTGAN on Alabama 2018, at N = 5,000."""
    settings, data, arms = result.manifest.settings, result.manifest.data, arms_of(result)
    made = list(dict.fromkeys(arm.generator for arm in arms if arm.generator != "identity"))
    found = []
    if data["name"] != "acs-al-2018":
        found.append(f"the table ({data['title']}, not Alabama 2018)")
    elif any(settings.get(role) for role in ("label", "sensitive", "protected", "drop", "person")):
        found.append("the choice of columns")
    if made != ["ctgan"]:
        found.append(f"the generators ({listing(made) or 'none'}, where it had ctgan alone)")
    for key, usual in (ORIGINAL_SIZES | {"epochs": 300}).items():
        if (values := _values(arms, key)) and values != [usual]:
            name = key.upper() if len(key) == 1 else key
            found.append(f"{name} ({listing(values)}, where it had {usual:,})")
    for generator, options in settings["options"].items():
        found.append(f"{generator}'s {listing(f'{k} = {v}' for k, v in options.items())}")
    switches = {
        f"the target ({listing(settings['targets'])})": settings["targets"] != ["forest"],
        "the attribute being an input of the target": settings["sensitive_as_input"],
        "the whole training part counting as members": settings["members"] == "training",
        "a forest as the membership model": settings["mia_model"] == "forest",
        f"the defences ({listing(settings['defences'])})": settings["defences"],
        "the further membership attacks": _SCORED.keys() & set(settings["attacks"]),
    }
    return found + [text for text, used in switches.items() if used]


def _values(arms: list[Arm], key: str) -> list[Any]:
    values = sorted({arm.settings[key] for arm in arms if key in arm.settings})
    return [f"{value:g}" if key == "epsilon" else int(value) for value in values]


def _table(data: dict[str, Any]) -> str:
    people = f" of {data['people']:,} people" * (data["people"] != data["rows"])
    return (
        f"The table was {data['title']} ({data['rows']:,} rows{people}, {len(data['columns'])} "
        f"columns). The label was {data['label']} (positive: {data['positive']}), and the "
        f"sensitive attribute {data['sensitive']} (protected: {data['protected']}, "
        f"{data['protected_share']:.1%} of rows)."
    )


def _audit(arms: list[Arm]) -> Iterator[str]:
    yield (
        f"A synthetic table made elsewhere was audited against the {arms[0].settings['n']:,} "
        "people it was trained on (the members) and a holdout of real people (the non-members)."
    )


def _design(settings: dict[str, Any], arms: list[Arm]) -> Iterator[str]:
    yield (
        f"In each of five folds, stratified by label, N = {listing(_values(arms, 'n'), 'or')} "
        "people (the members) were drawn from the training part, repeated floor(M / N) times with "
        f"M = {listing(_values(arms, 'm'), 'or')}, and shuffled."
    )
    names = dict.fromkeys(arm.generator for arm in arms)
    yield (
        "Each generator was fitted on that table and sampled as many rows: "
        f"{listing(_GENERATORS.get(name, name) for name in names)}."
    )
    if epochs := _values(arms, "epochs"):
        yield f"Neural generators trained for {listing(epochs, 'or')} epochs."
    if budgets := _values(arms, "epsilon"):
        yield f"dp saw each member once, with epsilon = {listing(budgets, 'or')}."
    if settings["defences"]:
        yield (
            f"In defended arms ({listing(settings['defences'])}), the target's probabilities "
            "passed through a mechanism fitted on training rows that were not members."
        )


def _measures(settings: dict[str, Any]) -> Iterator[str]:
    attacks = settings["attacks"]
    targets = listing((_TARGETS.get(name, name) for name in settings["targets"]), "or")
    yield (
        f"The target, {targets}, was trained on each output "
        f"{'with' if settings['sensitive_as_input'] else 'without'} the sensitive attribute. "
        "Utility is its balanced accuracy on the real held-out rows (the non-members). Quality is "
        "the SDMetrics score of the output against the members, without subsampling."
    )
    if "mia" in attacks:
        yield (
            f"Membership inference fitted a {settings['mia_model']} on the target's cross-entropy "
            "for members and non-members, and was scored by balanced accuracy over five splits."
        )
    if "aia" in attacks:
        yield (
            "Attribute inference fitted a 100-tree forest from the target's probability on "
            "non-members to their attribute, with its leaf size and threshold chosen on the "
            "training splits, and was scored by balanced accuracy over five splits."
        )
    if scored := [text for name, text in _SCORED.items() if name in attacks]:
        calibrated = {"lira", "rmia"} & set(attacks)
        models = f", with {settings['references']} reference models for each fold" * bool(
            calibrated
        )
        yield f"Membership was also attacked by {listing(scored)}{models}."
