"""What the attacks that combine others share. Learning how to weigh them is left to the judge."""

import numpy as np

from leaklab.attacks.base import AttackInput, Workload
from leaklab.attacks.evaluators.combination import tail_shares
from leaklab.utils.arrays import Output, Progress

CAVEAT = (
    "The combination learns from true membership, so it estimates what a well-informed attacker "
    "could do. It is scored only on people whom it did not learn from."
)


def score(evidence: AttackInput, progress: Progress) -> Output:
    """The other attacks' scores as `inputs`, their `signals`, and a blend that needs no learning.

    The blend is Fisher's sum of log ranks, so whoever tops one attack stays near the top.
    """
    outputs = list(evidence.others.values())
    inputs = np.column_stack([output["scores"] for output in outputs])
    signals = [output["signals"] for output in outputs if "signals" in output]
    return {
        "scores": -np.log(tail_shares(inputs.round(10))).mean(axis=1),
        "inputs": inputs,
        "signals": np.column_stack([np.zeros((len(inputs), 0), np.float32), *signals]),
    }


def seconds(work: Workload) -> float:
    return 0.5 + 1e-4 * work.candidates
