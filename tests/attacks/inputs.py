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
    parts.setdefault("training_size", len(candidates) // 2)
    scaling = Scaling(columns, candidates)
    return AttackInput(columns=columns, candidates=candidates, scaling=scaling, **parts)


def output(attack, *arguments, **parts):
    return ATTACKS[attack].score(attack_input(*arguments, **parts), quiet)


CAREER = [NUMBER, LETTER, LETTER, NUMBER, NUMBER]


def careers(count, seed):
    """Rows of year, club, role, games and pay, and whose each is. Clubs and roles tend to stay."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(5, 13, count)
    who = np.repeat(np.arange(count), lengths)
    year = rng.integers(2000, 2010, count)[who] + np.arange(len(who)) - np.searchsorted(who, who)
    spells = ((rng.random(len(who)) < 0.4) | (np.diff(who, prepend=-1) > 0) for _ in range(2))
    club, role = (rng.integers(8, size=len(who) + 1)[np.cumsum(new)] for new in spells)
    games, pay = rng.integers(1, 160, len(who)), rng.lognormal(10, 1, len(who)).round()
    return np.column_stack([year, club, role, games, pay]), who
