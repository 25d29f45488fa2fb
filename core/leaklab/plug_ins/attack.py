"""The user's own membership attack: a function that gives each candidate a score."""

from typing import Any

import numpy as np
import pandas as pd

from leaklab import attacks
from leaklab.attacks import ATTACKS
from leaklab.attacks.base import Attack, AttackInput, Need
from leaklab.data.schema import Schema
from leaklab.metrics.registry import METRICS
from leaklab.plug_ins import (
    SEEDS,
    UserCode,
    caller_origin,
    check_name,
    parameters_of,
    refresh_versions,
    required,
    seed_libraries,
    settings_of,
)
from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.messages import InputError, counted, listing

_NEEDS: dict[str, Need] = {
    "synthetic": "synthetic",
    "reference": "population",
    "predictions": "target",
    "losses": "target",
}
"""What the attack needs, if its function has a parameter of this name."""
_FILLED_IN = ("candidates", *_NEEDS, *SEEDS)
_STEPS = ("chance", "copies", "blind", "holdout", "carriers", "detection", "inference")
"""The names of a fold's other outputs, which an attack's name must not clash with."""


def register_attack(name: str, score: Any, *, version: int | str = 1) -> None:
    """Offer your own membership attack to studies and audits run from this process.

    To run the attack, list its name in `attacks`. It then gets an AUC, true-positive rates and a
    ROC curve. It counts towards a study's findings or an audit's verdict, and is one of the attacks
    that `strongest` combines. If you edit its code, its cached outputs are computed again.

    Args:
        name: the name to use in `attacks` and `options`. Its metrics are `<name>_auc` and so on.
        score: a function that returns one number for each candidate, higher for a likelier member.
            Its parameters are filled in by name. `candidates` (shuffled), `synthetic` and
            `reference` (other real people) are data frames. `predictions` and `losses` come from
            the target model, for each candidate. `seed` is the fold's seed. Other parameters with
            simple defaults become its settings.
        version: increase this when a data file that the function reads changes, so that its cached
            outputs are not reused.

    Example:
        def verbatim(candidates, synthetic):
            copied = candidates.merge(synthetic.drop_duplicates(), how="left", indicator=True)
            return copied["_merge"] == "both"

        leaklab.register_attack("verbatim", verbatim)
        leaklab.run(leaklab.Study(attacks=["mia", "verbatim"]))
    """
    check_name(name, ATTACKS)
    if name in METRICS or name in _STEPS:
        raise InputError(f"'{name}' is a built-in measure. Choose another name.")
    attack = UserAttack(name, score, version)
    entry = Attack(
        name=name,
        title=name,
        phrase=f"the attack '{name}'",
        explanation=attack.summary or "An attack of your own.",
        score=attack,
        needs=tuple(dict.fromkeys(_NEEDS[one] for one in attack.inputs if one in _NEEDS)),
        seconds=lambda work: 0.2 + 1e-5 * (work.candidates + work.synthetic),
        settings=settings_of(one for one in parameters_of(score) if one.name not in _FILLED_IN),
        origin=caller_origin(),
    )
    attacks.register(entry)
    refresh_versions([name])


class UserAttack(UserCode):
    """The user's attack function, callable as an `Attack.score`.

    `inputs` holds the names of the function's parameters that the study fills in.
    """

    def __init__(self, name: str, score: Any, version: int | str) -> None:
        super().__init__(score, version)
        parameters = parameters_of(score) if callable(score) else []
        self.name, self.inputs = name, [one.name for one in parameters if one.name in _FILLED_IN]
        offered = listing(("candidates", *_NEEDS, "seed"))
        if unfilled := [one for one in required(parameters) if one not in _FILLED_IN]:
            raise InputError(
                f"The attack '{name}' needs a default for {listing(unfilled)}. A study can only "
                f"fill in {offered}. An attack is never told who is a member."
            )
        if not self.inputs:
            raise InputError(f"The attack '{name}' must be a function taking any of {offered}.")

    def __call__(self, given: AttackInput, progress: Progress, /, **chosen: Any) -> Output:
        seed_libraries(given.seed)
        found = self.wrapped(**{name: _argument(name, given) for name in self.inputs}, **chosen)
        self.check_unedited()
        return {"scores": self._checked(found, len(given.candidates))}

    def _checked(self, found: Any, count: int) -> Array:
        """What the function returned, as `count` finite numbers."""
        if isinstance(found, pd.Series) and set(found.index) == set(range(count)):
            found = found.sort_index()  # Sorting or grouping the candidates keeps their index.
        wanted = f"the attack '{self.name}' must return a number for each of {count:,} candidates"
        try:
            scores = pd.DataFrame(found).to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError):
            got = "a single value" if np.isscalar(found) else "values that are not numbers"
            raise ValueError(f"{wanted}, but returned {got}") from None
        if scores.shape != (count, 1):
            length = " by ".join(f"{size:,}" for size in np.shape(found)) or "nothing"
            raise ValueError(f"{wanted}, but returned {length}")
        if gaps := int((~np.isfinite(scores)).sum()):
            raise ValueError(f"{wanted}, but left {counted(gaps, 'score')} missing or infinite")
        return scores[:, 0]


def _argument(name: str, given: AttackInput) -> Any:
    """The value for a parameter whose name is in `_FILLED_IN`."""
    decode = Schema(tuple(given.columns), None).decode
    match name:
        case "candidates":
            return decode(given.candidates)
        case "synthetic":
            rows = np.repeat(given.synthetic, given.counts, axis=0)
            return decode(np.random.default_rng(given.seed).permutation(rows))
        case "reference":
            return decode(given.population)
        case "predictions":
            return given.prediction[:, 0] if given.prediction.shape[1] == 1 else given.prediction
        case "losses":
            return given.label.loss(given.truth, given.prediction)
    return given.seed
