"""The ensemble attacks, `strongest` and `strongest_model`, which combine membership attacks.

`strongest_model` leaves out the attacks that need the synthetic table. The attacker has everything
that the combined attacks need. The evaluator learns how to weigh them by five-fold cross-validation
on the candidates' true membership.
"""

from dataclasses import replace

import numpy as np

from leaklab.attacks.base import Attack, AttackInput
from leaklab.attacks.evaluators.combination import evaluate_ensemble
from leaklab.metrics.roc import tail_shares
from leaklab.utils.arrays import Array, Output, Progress


def score(given: AttackInput, progress: Progress) -> Output:
    """Gather the other attacks' outputs into these arrays, for the evaluator.

    scores: a blend that needs no training. It is the mean negative log rank over `inputs` (Fisher's
        method), so whoever tops one attack stays near the top.
    inputs: a column of scores for each attack that is not trained on true membership.
    learnt: a column of scores for each attack that is.
    half: for each attack in `learnt`, the half of the candidates that each person was held out in.
    signals: the attacks' extra features, side by side.
    """

    def stacked(arrays: list[Array]) -> Array:
        return np.column_stack([np.zeros((len(given.candidates), 0), np.float32), *arrays])

    outputs = list(given.others.values())
    inputs = stacked([output["scores"] for output in outputs if "half" not in output])
    return {
        "scores": -np.log(tail_shares(inputs.round(10))).mean(axis=1),
        "inputs": inputs,
        "learnt": stacked([output["scores"] for output in outputs if "half" in output]),
        "half": stacked([output["half"] for output in outputs if "half" in output]),
        "signals": stacked([output["signals"] for output in outputs if "signals" in output]),
    }


STRONGEST = Attack(
    name="strongest",
    title="Strongest attack",
    phrase="the strongest attack",
    explanation="Combines every membership attack, on the synthetic table and on the model. It is "
    "what a well-informed attacker could do if the table were published.",
    score=score,
    combines=lambda attack: True,
    evaluate=evaluate_ensemble,
    evaluation_seconds=lambda work: 0.5 + 1e-4 * work.candidates,
    libraries=("scikit-learn",),
    caveat="This attack combines the others, and learns from people whose membership it is told. "
    "So it estimates what a well-informed attacker could do. It is scored only on other people.",
    version=4,
)
ON_MODEL = replace(
    STRONGEST,
    name="strongest_model",
    title="Strongest attack on the model",
    phrase="the strongest attack on the model",
    explanation="Combines the membership attacks that need only the trained model. It is what a "
    "well-informed attacker could do if the table stayed private.",
    needs=("target",),
    combines=lambda attack: "synthetic" not in attack.needs,
)
