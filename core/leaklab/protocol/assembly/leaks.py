"""Every test behind an arm's verdict, corrected so that together they give 1% false alarms."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from leaklab.attacks import strongest_of
from leaklab.base.arrays import Array
from leaklab.scoring.leak_test import STRONGEST_SHARE
from leaklab.scoring.metrics import describe
from leaklab.scoring.statistics import NAN, excess_p

Row = dict[str, Any]
FEWEST_FOLDS = 3
"""With fewer finished folds, a study gives no verdict."""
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


def leaks_frame(tests: Iterable[Row]) -> pd.DataFrame:
    """Bonferroni's correction, within each arm and kind of leak.

    Where a strongest attack ran, its tests share half of the false-alarm rate, and all others the
    rest: it has drawn on them, and should not pay for their number.
    """
    frame = pd.DataFrame(list(tests), columns=_COLUMNS)
    frame = frame.astype(dict.fromkeys(_COLUMNS[4:], float) | dict.fromkeys(_COLUMNS[:4], object))
    corrected = np.ones(len(frame))
    for places in frame.groupby(["arm", "kind"]).indices.values():
        attacks = frame["attack"].to_numpy()[places]
        strongest = strongest_of(set(attacks))
        own = attacks == (strongest.name if strongest else None)
        shares = np.full(len(places), 1 / len(places))
        if own.any() and not own.all():
            shares = np.where(own, STRONGEST_SHARE / own.sum(), (1 - STRONGEST_SHARE) / sum(~own))
        corrected[places] = np.minimum(1, frame["p"].to_numpy()[places] / shares)
    return frame.assign(p_corrected=corrected)


def copies_frame(totals: Mapping[tuple[str, str], Array]) -> pd.DataFrame:
    """People with an exact copy, summed over the folds, and Fisher's test of the excess."""
    rows = []
    for (arm, metric), (copied, members, *_) in totals.items():
        if metric == "copies_members":
            matched, others = totals.get((arm, "copies_non_members"), (0, 0))
            p = excess_p(copied, members, matched, others) if others else NAN
            rows.append((arm, members, copied, others, matched, p))
    return pd.DataFrame(rows, columns=_COPIES)
