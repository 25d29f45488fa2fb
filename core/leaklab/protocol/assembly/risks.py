"""The three risks, each among members and among non-members."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leaklab.attacks import ATTACKS
from leaklab.data.schema import Schema
from leaklab.protocol.assembly.found import Goals
from leaklab.protocol.assembly.leaks import Row
from leaklab.scoring.leak_test import rate_p
from leaklab.scoring.roc import LIMITS
from leaklab.scoring.statistics import NAN, excess_p, holm

LINKING = "linking"
_METRICS = {"singling out": "singling_out", "inference": "inference"}
_COUNTS = ["members_found", "members_total", "non_members_found", "non_members_total"]


def risks_frame(goals: Goals, schema: Schema) -> pd.DataFrame:
    """`members` and `non_members` are shares. Inference has a line for each column.

    `p` tests the members' excess, corrected for the number of lines of the same risk.
    """
    lines = []
    if "singling out" in goals:
        lines.append(_line("singling out", "", goals["singling out"]["counts"][0]))
    for name, output in goals.items():
        if name in ATTACKS and ATTACKS[name].risk == LINKING and output["rates"][0, 4]:
            counts = output["rates"][0, :4]
            p = rate_p(counts[0], counts[1], LIMITS["tpr_1pct"], counts[3])
            lines.append(_line(LINKING, "", counts) | {"p": p})
    if inferred := goals.get("inference"):
        pairs = zip(inferred["columns"], inferred["counts"], strict=True)
        lines += [_line("inference", schema.names[i], counts) for i, counts in pairs]
    frame = pd.DataFrame(lines, columns=["risk", "column", "members", "non_members", "p", *_COUNTS])
    corrected = frame.groupby("risk")["p"].transform(lambda p: holm(p.to_numpy(float)))
    return frame.assign(p=corrected.astype(float))


def risk_tests(risks: pd.DataFrame) -> Iterator[Row]:
    """Each risk's test, for the verdict. Linking has its attack's tests already."""
    for risk, metric in _METRICS.items():
        lines = risks[(risks["risk"] == risk) & risks["p"].notna()]
        for line in lines.nsmallest(1, "p").itertuples():
            yield {
                "kind": "membership",
                "attack": "",
                "metric": metric,
                "value": line.members,
                "chance": line.non_members,
                "hits": line.members_found,
                "total": line.members_total,
                "p": line.p,
            }


def _line(risk: str, column: str, counts: np.ndarray) -> Row:
    found, members, matched, others = map(int, counts)
    return {
        "risk": risk,
        "column": column,
        "members": found / members,
        "non_members": matched / others if others else NAN,
        "p": excess_p(found, members, matched, others) if others else NAN,
        **dict(zip(_COUNTS, (found, members, matched, others), strict=True)),
    }
