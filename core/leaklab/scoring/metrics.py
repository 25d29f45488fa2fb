"""What each measure is called, and what it means."""

from dataclasses import dataclass

ALPHA = 0.01
"""A test is significant when its p-value is below this."""
CHANCE = 0.5
PANELS = ("utility", "quality", "mia", "aia_strong")
"""The four measures that a study is judged by."""
GUESSES = ("mia", "aia", "aia_strong")
"""The attacks that are scored by balanced accuracy."""


@dataclass(frozen=True)
class Metric:
    """`name` is for titles and menus, `unit` for the axis, and `help` for a tooltip."""

    name: str
    unit: str
    help: str
    chance: float | None = None
    percent: bool = False


_ACCURACY = "Balanced accuracy"
METRICS = {
    "utility": Metric(
        "Utility",
        _ACCURACY,
        "How well a model trained on the generator's output predicts the label of real people "
        "it never saw. Higher is better; 0.5 is guessing.",
        CHANCE,
    ),
    "quality": Metric(
        "Quality",
        "SDMetrics score",
        "How closely the output's columns and pairs of columns resemble the real ones. It is "
        "generous: compare it with the score of real columns shuffled on their own, not with 0.",
    ),
    "label_fidelity": Metric(
        "Label fidelity",
        _ACCURACY,
        "How well a forest fitted on the real members predicts the output's labels. It falls to "
        "0.5 when the generator loses the link between the label and the other columns.",
        CHANCE,
    ),
    "mia": Metric(
        "Membership inference (MIA)",
        _ACCURACY,
        "How well an attacker who sees the model's loss on a person tells whether the generator "
        "learnt from that person. Lower is safer; 0.5 is guessing.",
        CHANCE,
    ),
    "aia_strong": Metric(
        "Attribute inference (AIA)",
        _ACCURACY,
        "How well an attacker who sees the model's prediction for a person guesses their "
        "sensitive attribute. This attacker tunes its leaf size, so a little noise does not fool "
        "it. Lower is safer; 0.5 is guessing.",
        CHANCE,
    ),
    "aia": Metric(
        "AIA, original attack",
        _ACCURACY,
        "Attribute inference with fully grown trees, as in the original study. It can miss a leak "
        "in continuous scores, so verdicts use the tuned attack.",
        CHANCE,
    ),
    "quality_shapes": Metric(
        "Column shapes", "SDMetrics score", "The half of quality that compares single columns."
    ),
    "quality_pairs": Metric(
        "Pair trends", "SDMetrics score", "The half of quality that compares pairs of columns."
    ),
    "quality_shuffled": Metric(
        "Quality of shuffled columns",
        "SDMetrics score",
        "What real columns score once each is shuffled on its own: the chance level of quality.",
    ),
    "protected_share": Metric(
        "Protected share",
        "Share of rows",
        "The protected group's share of the generator's output. Generators can shrink a minority.",
        percent=True,
    ),
    "utility_protected": Metric(
        "Utility, protected group", _ACCURACY, "Utility among the protected group alone.", CHANCE
    ),
    "utility_others": Metric(
        "Utility, everyone else", _ACCURACY, "Utility outside the protected group.", CHANCE
    ),
    "copies_members": Metric(
        "Members copied",
        "Share with an exact copy",
        "The share of members who have an exact copy in the synthetic table.",
        percent=True,
    ),
    "copies_non_members": Metric(
        "Non-members matched",
        "Share with an exact copy",
        "The same share for people the generator never saw: the matches that chance alone gives.",
        percent=True,
    ),
}

ATTACKS = {
    "mia": "Loss attack",
    "lira": "LiRA",
    "rmia": "RMIA",
    "dcr": "Closest record (DCR)",
    "domias": "DOMIAS",
}
"""The names of the attacks that give each person a score, and so have a ROC curve."""


def _scored(attack: str, name: str) -> dict[str, Metric]:
    def rate(text: str, limit: float) -> Metric:
        meaning = f"The share of members it picks out while accusing at most {text} of non-members."
        return Metric(f"{name}: TPR at {text}", "True-positive rate", meaning, limit, percent=True)

    return {
        f"{attack}_auc": Metric(
            f"{name}: AUC",
            "Area under the ROC curve",
            "How often it ranks a member above a non-member; 0.5 is guessing.",
            CHANCE,
        ),
        f"{attack}_tpr_1pct": rate("1%", 0.01),
        f"{attack}_tpr_01pct": rate("0.1%", 0.001),
        f"{attack}_epsilon": Metric(
            f"{name}: lower bound on ε",
            "ε",
            "An empirical lower bound on the ε of differential privacy. 0 proves nothing.",
        ),
    }


for _attack, _name in ATTACKS.items():
    METRICS |= _scored(_attack, _name)


def describe(metric: str) -> Metric:
    """A measure's wording. One that this version does not know keeps its own name."""
    return METRICS.get(metric) or Metric(metric, "Score", "")


def is_attack(metric: str) -> bool:
    """Whether a score above chance on this measure is a leak."""
    return metric in GUESSES or metric.endswith(("_auc", "pct"))
