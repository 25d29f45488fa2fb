"""Releases that leak or only look suspicious, audited with and without a label and an attribute."""

from collections import Counter

from benchmarks.in_process import Outputs, compute
from tests.audit.vendor import KINDS, Population, audit_of, is_right, release

MEMBERS = 2_000


def main(members: int = MEMBERS, kinds: tuple[str, ...] = tuple(KINDS)) -> None:
    people, outputs = Population(members), Outputs()
    right: Counter[str] = Counter()
    for kind in kinds:
        for with_roles in (False, True):
            audit = audit_of(release(kind, people), people, with_roles)
            verdict = compute(audit, outputs).manifest.verdict or {}
            right[KINDS[kind][0]] += is_right(kind, verdict["verdict"])
            if not is_right(kind, verdict["verdict"]):
                roles = "with" if with_roles else "without"
                print(f"  {kind}, {roles} roles: {verdict['verdict']}. {verdict['reason']}")
    for expected, count in Counter(KINDS[kind][0] for kind in kinds).items():
        target = "90%" if expected == "pass" else "all"
        print(f"  Right verdict '{expected}': {right[expected]} of {2 * count} (target: {target})")
