"""The one registry of metrics: each one's name, wording, direction and chance level."""

import math

from leaklab.metrics import histories
from leaklab.metrics.base import Metric
from leaklab.metrics.roc import LIMITS, rate_chance
from leaklab.utils.settings import Registry

ACCURACY = "Balanced accuracy"
PANELS = ("utility", "quality", "mia", "aia_strong")
"""The four measures of the original study."""


def _of_label(name: str, title: str, explanation: str) -> Metric:
    return Metric(
        name=name,
        title=title,
        explanation=explanation,
        unit=ACCURACY,
        better="higher",
        chance=lambda conditions: conditions.label,
        follows_label=True,
    )


def _of_quality(name: str, title: str, explanation: str) -> Metric:
    return Metric(
        name=name, title=title, explanation=explanation, unit="SDMetrics score", better="higher"
    )


METRICS = Registry(
    "metric",
    [
        _of_label(
            "utility",
            "Utility",
            "How well a model trained on the generator's output predicts the label of real people "
            "it never saw. Higher is better.",
        ),
        _of_label(
            "utility_protected",
            "Utility, protected group",
            "Utility among the protected group alone.",
        ),
        _of_label(
            "utility_others", "Utility, everyone else", "Utility outside the protected group."
        ),
        _of_label(
            "utility_members",
            "Utility on members",
            "How well a model trained on the generator's output predicts the label of the people "
            "whom the generator saw.",
        ),
        Metric(
            name="gap",
            title="Overfitting gap",
            explanation="How much better the model does on members than on non-members. A model "
            "that learnt only about the population scores 0.",
            unit="Members less non-members",
            short="Gap",
            better="lower",
            chance=lambda conditions: 0.0,
            range=(-math.inf, math.inf),
        ),
        _of_label(
            "label_fidelity",
            "Label fidelity",
            "How well a forest fitted on the real members predicts the output's labels. It falls "
            "to chance when the generator loses the link between the label and the other columns.",
        ),
        Metric(
            name="quality",
            title="Quality",
            explanation="How closely the output's columns and pairs of columns resemble the real "
            "ones. It is generous: compare it with the score of real columns shuffled on their "
            "own, not with 0.",
            unit="SDMetrics score",
            better="higher",
            chance=lambda conditions: conditions.shuffled,
        ),
        _of_quality(
            "quality_shapes", "Column shapes", "The half of quality that compares single columns."
        ),
        _of_quality(
            "quality_pairs", "Pair trends", "The half of quality that compares pairs of columns."
        ),
        Metric(
            name="quality_shuffled",
            title="Quality of shuffled columns",
            explanation="What real columns score once each is shuffled on its own: the chance "
            "level of quality.",
            unit="SDMetrics score",
        ),
        histories.ROWS_PER_PERSON,
        histories.TRANSITIONS,
        Metric(
            name="protected_share",
            title="Protected share",
            explanation="The protected group's share of the generator's output. Generators can "
            "shrink a minority.",
            unit="Share of rows",
            percent=True,
        ),
        Metric(
            name="copies_members",
            title="Members copied",
            explanation="The share of members who have an exact copy in the synthetic table.",
            unit="Share with an exact copy",
            better="lower",
            chance=lambda conditions: conditions.coincidence,
            threat="membership",
            percent=True,
        ),
        Metric(
            name="copies_non_members",
            title="Non-members matched",
            explanation="The share of people the generator never saw who have an exact copy in "
            "the synthetic table. These matches arise by chance alone.",
            unit="Share with an exact copy",
            percent=True,
        ),
        Metric(
            name="singling_out",
            title="Singling out",
            explanation="The share of members who are unique on the key columns, both among real "
            "people and in the synthetic table.",
            unit="Share of members",
            better="lower",
            threat="membership",
            percent=True,
        ),
        Metric(
            name="inference",
            title="Inference of a column",
            explanation="The share of members whose value in a column is guessed from their other "
            "values, by a model that learnt from the synthetic table.",
            unit="Share of members",
            better="lower",
            threat="membership",
            percent=True,
        ),
    ],
)
"""The registry of metrics. Each attack adds its own metrics when it is registered."""


def ranking_metrics(attack: str, title: str) -> list[Metric]:
    """Build the standard metrics of an attack that ranks people: AUC, TPRs, epsilon, top scores."""

    def rate(ending: str, limit: float) -> Metric:
        share = f"{100 * limit:g}%"
        return Metric(
            name=f"{attack}_{ending}",
            title=f"{title}: TPR at {share}",
            explanation=f"The share of members that the attack picks out, with at most {share} of "
            "non-members picked by mistake.",
            unit="True-positive rate",
            better="lower",
            chance=lambda conditions: rate_chance(limit, conditions.non_members),
            threat="membership",
            attack=attack,
            limit=limit,
            percent=True,
        )

    auc = Metric(
        name=f"{attack}_auc",
        title=f"{title}: AUC",
        explanation="How often the attack ranks a member above a non-member; 0.5 is guessing.",
        unit="Area under the ROC curve",
        better="lower",
        chance=lambda conditions: 0.5,
        threat="membership",
        attack=attack,
    )
    bound = Metric(
        name=f"{attack}_epsilon",
        title=f"{title}: lower bound on ε",
        explanation="An empirical lower bound on the ε of differential privacy. 0 proves nothing.",
        unit="ε",
        better="lower",
        chance=lambda conditions: 0.0,
        attack=attack,
        range=(0, math.inf),
        is_bound=True,
    )
    top = Metric(
        name=f"{attack}_top",
        title=f"{title}: top of the ranking",
        explanation="The share of members among the people whom the attack suspects most.",
        unit="Share of members",
        better="lower",
        threat="membership",
        attack=attack,
        percent=True,
    )
    return [auc, *(rate(*pair) for pair in LIMITS.items()), bound, top]


def describe(metric: str) -> Metric:
    """Look up a metric's entry by name, or build one if the metric is not registered.

    A ranking metric of an unregistered plug-in attack gets the usual entry. Any other unknown
    metric gets a bare one, with its name as its title.
    """
    if metric in METRICS:
        return METRICS[metric]
    for ending in (one.name for one in ranking_metrics("", "")):
        if metric.endswith(ending):
            attack = metric.removesuffix(ending)
            return next(one for one in ranking_metrics(attack, attack) if one.name == metric)
    return Metric(name=metric, title=metric, explanation="", unit="Score")
