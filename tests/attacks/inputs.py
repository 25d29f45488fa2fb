"""What an attacker is given, made by hand."""

import numpy as np

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import AttackInput
from leaklab.data.features import Scaling
from leaklab.data.schema import Column, distinct
from tests.tables import quiet

NUMBER = Column("number", "numeric")
LETTER = Column("letter", "categorical", categories=tuple("abcdefgh"))


def attack_input(columns, candidates, synthetic=None, **parts):
    candidates = np.array(candidates, dtype=float)
    if synthetic is not None:
        parts["synthetic"], parts["counts"] = distinct(np.array(synthetic, dtype=float))
    scaling = Scaling(columns, candidates)
    return AttackInput(columns=columns, candidates=candidates, scaling=scaling, **parts)


def output(attack, *arguments, **parts):
    return ATTACKS[attack].score(attack_input(*arguments, **parts), quiet)
