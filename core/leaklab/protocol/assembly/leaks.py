"""Every test behind an arm's verdict, corrected so that together they give 1% false alarms."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS, strongest_of
from leaklab.base.arrays import Array
from leaklab.scoring.metrics import describe
from leaklab.scoring.statistics import NAN, excess_p

Row = dict[str, Any]
FEWEST_FOLDS = 3
"""With fewer finished folds, a study gives no verdict."""
STUDY_SHARES = {"combined": 0.5}
AUDIT_SHARES = {"linking": 0.4, "combined": 0.3}
"""Shares of the false-alarm rate. An audit's detection limit is that of the linking test alone."""
_COLUMNS = ["arm", "kind", "attack", "metric", "value", "chance", "hits", "total", "p"]
_COPIES = ["arm", "members", "members_copied", "non_members", "non_members_copied", "p"]


def summary_tests(
    summary: pd.DataFrame, totals: Mapping[tuple[str, str], Array], *, audit: bool
) -> list[Row]:
    """The summary's tests against chance. `totals` holds the counts, by arm and metric.

    An audit tests the top of each ranking in place of its rates.
    """
    rows = []
    for row in summary[summary["leak_p"].notna()].to_dict("records"):
        metric = describe(row["metric"])
        enough = not metric.limit if audit else row["folds"] >= FEWEST_FOLDS
        if metric.threat and metric.in_verdict and enough:
            hits, total = totals.get((row["arm"], metric.name), (NAN, NAN))[:2]
            figures = (row["mean"], row["chance"], hits, total, row["leak_p"])
            key = (row["arm"], metric.threat, metric.attack, metric.name)
            rows.append(dict(zip(_COLUMNS, (*key, *figures), strict=True)))
    return rows


def leaks_frame(tests: Iterable[Row], *, audit: bool = False) -> pd.DataFrame:
    """Bonferroni's correction, within each arm and kind of leak.

    The attacks that are likeliest to find a leak get fixed shares of the false-alarm rate, so that
    they do not pay for the number of the others. Those divide what is left.
    """
    frame = pd.DataFrame(list(tests), columns=_COLUMNS)
    frame = frame.astype(dict.fromkeys(_COLUMNS[4:], float) | dict.fromkeys(_COLUMNS[:4], object))
    shares = np.ones(len(frame))
    for places in frame.groupby(["arm", "kind"]).indices.values():
        attacks = frame["attack"].to_numpy()[places]
        shares[places] = _shares(attacks, AUDIT_SHARES if audit else STUDY_SHARES)
    return frame.assign(p_corrected=np.minimum(1, frame["p"] / shares))


def _shares(attacks: Array, fixed: Mapping[str, float]) -> Array:
    """Each test's share, from the name of its attack."""
    strongest = strongest_of(set(attacks))
    roles = {name: attack.risk for name, attack in ATTACKS.items() if attack.risk in fixed}
    if strongest:
        roles[strongest.name] = "combined"
    groups = [roles.get(name, "") for name in attacks]
    sizes = Counter(groups)
    whole = {role: fixed[role] for role in sizes if role}
    whole[""] = 1 - sum(whole.values())
    return np.array([whole[role] / sizes[role] for role in groups])


def copies_frame(totals: Mapping[tuple[str, str], Array]) -> pd.DataFrame:
    """People with an exact copy, summed over the folds, and Fisher's test of the excess."""
    rows = []
    for (arm, metric), (copied, members, *_) in totals.items():
        if metric == "copies_members":
            matched, others = totals.get((arm, "copies_non_members"), (0, 0))
            p = excess_p(copied, members, matched, others) if others else NAN
            rows.append((arm, members, copied, others, matched, p))
    return pd.DataFrame(rows, columns=_COPIES)
