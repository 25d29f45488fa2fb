"""A search in rounds: make cheap candidates first, attack them, and confirm the winner once.

Trying tables until one passes an audit would overfit that audit. So candidates are ranked on the
search holdout, and only the winner ever meets the confirming holdout.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from leaklab.attacks import ATTACKS, DEFAULT
from leaklab.audit.assembly import AuditPlan, assemble_audit
from leaklab.audit.planner import attack_for, build_plan_for_tables
from leaklab.data.coding import code_dataset
from leaklab.data.matching.tables import code_audit_tables
from leaklab.data.sources import load_dataset
from leaklab.execution.results import Manifest, Result
from leaklab.execution.tasks import Plan, Round, Rounds, Task, library_versions
from leaklab.generators import AUDITED
from leaklab.search.candidates import PARTS, Candidate, Members, Split, split_people
from leaklab.search.settings import Search
from leaklab.study.assembly import assemble
from leaklab.study.checks import worker_bytes
from leaklab.study.findings.inputs import arm_scores
from leaklab.study.findings.kinds import Figure
from leaklab.study.scores import LINKING
from leaklab.study.versions import versions_of
from leaklab.utils.arrays import Output
from leaklab.utils.messages import InputError
from leaklab.utils.paths import StoragePaths

FIRST_ALLOWANCE, GROWTH = 4.0, 4
"""The seconds on the reference machine that candidates may take at first, and a growth factor.

The allowance is multiplied by that factor whenever no more candidates fit in it.
"""
MAX_NOISE = 0.1
"""A cap on the score gap that counts as noise, as a share of real data's margin over chance.

Within that gap, the search prefers the candidate with the smaller epsilon.
"""
_MIN_ROUND_SECONDS = 30
_ENDS_A_GENERATOR = ("leaks", "failed", "out of time")


def plan_search(search: Search, paths: StoragePaths) -> Plan:
    source = load_dataset(search, paths)
    state = _Search(search, split_people(source, search))
    if not state.candidates:
        raise InputError("None of these generators can be used with this table and these settings.")
    arms = [candidate.arm for candidate in state.candidates]
    return Plan(
        goals=[candidate.task for candidate in state.next_candidates(FIRST_ALLOWANCE)],
        rounds=state.rounds,
        budget=60 * search.minutes,
        assemble=state.result,
        data=source.checksum(),
        memory=worker_bytes(state.members.coded.table, arms[:1], search.attacks),
        title=state.title,
        versions=versions_of("search", {candidate.generator for candidate in state.candidates}),
    )


def _screening_goals(audit: AuditPlan) -> list[Task]:
    """The quick part of an audit: utility, quality and cheap attacks. The full audit reuses it."""
    attacks = [name for name in DEFAULT if "synthetic" in ATTACKS[name].needs]
    goals = []
    for arm_fold in audit.arm_folds:
        names = ["utility", "quality", "chance"]
        if arm_fold.arm.generator is AUDITED:
            names += [*attacks, attack_for(LINKING).name]
        goals += [arm_fold.goals[name] for name in names if name in arm_fold.goals]
    return goals


@dataclass(eq=False)
class _Search:
    """A search's state.

    real, chance: the scores of real data and of chance.
    seconds, audit_seconds: the time spent so far, and the longest that an audit has taken.
    """

    search: Search
    split: Split
    real: float = math.nan
    chance: float = math.nan
    seconds: float = 0.0
    audit_seconds: float = 0.0
    winner: Candidate | None = None
    confirmation: Result | None = None
    finished: bool = False
    _audits: dict[Candidate, AuditPlan] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.title = f"A safe table from {self.split.source.title}"
        self.members = Members(self.split.table("member"), self.search)
        # Code the table first, so that errors such as a mistyped label are raised before any work.
        try:
            label = code_dataset(self.members.source, self.search).roles.label
        except InputError as error:
            code_dataset(self.split.source, self.search)  # Raises the whole table's own problems.
            among = f"Among the {self.split.people['member']:,} people that are trained on: "
            raise InputError(*(among + problem for problem in error.problems)) from None
        self.metric = "utility" if label else "quality"
        self.candidates = list(self.members.candidates())

    def rounds(self) -> Rounds:
        """Run the search, yielding each round of tasks and receiving its results by `send`."""
        allowance = FIRST_ALLOWANCE
        while self.next_candidates(math.inf) and not self._done():
            if batch := self.next_candidates(allowance):
                yield from self._make(batch)
                yield from self._screen(self._in("made"))
                yield from self._audit_the_best()
            elif allowance > 60 * self.search.minutes:
                break
            else:
                allowance *= GROWTH
        self.winner = self._preferred(self._in("passes"))
        if self.winner:
            audit = self._audit(self.winner, "confirm")
            ended = yield Round(audit.goals, "Confirming the winner")
            self.confirmation = assemble_audit(audit, ended.outputs, ended.failures)
        self.finished = True

    def next_candidates(self, allowance: float) -> list[Candidate]:
        """The next setting of each generator that is still in the running, the quickest first."""
        ended = {one.generator for one in self._in(*_ENDS_A_GENERATOR)}
        nexts = {one.generator: one for one in reversed(self._in("waiting"))}
        limit = min(allowance, 60 * self.search.minutes)
        if not self.seconds:  # The first round tries something, however short the time is.
            limit = max(limit, min((one.seconds for one in nexts.values()), default=0))
        ready = (one for one in nexts.values() if one.generator not in ended)
        return sorted((one for one in ready if one.seconds <= limit), key=lambda one: one.seconds)

    def _make(self, batch: Sequence[Candidate]) -> Rounds:
        limit = max(self._spare_seconds() / 2, _MIN_ROUND_SECONDS)
        ended = yield Round([one.task for one in batch], "Making candidates", limit)
        self.seconds = ended.seconds
        for candidate in batch:
            candidate.state, key = "failed", candidate.task.key
            if key in ended.failures:
                candidate.reason = ended.failures[key]
            elif key not in ended.outputs:
                candidate.state = "out of time"
            else:
                try:
                    self.members.write(candidate, ended.outputs[key])
                    self._audits[candidate] = self._audit(candidate, "search")
                    candidate.state = "made"
                except InputError as error:
                    candidate.reason = " ".join(error.problems)

    def _screen(self, batch: Sequence[Candidate]) -> Rounds:
        goals = {one: _screening_goals(self._audits[one]) for one in batch}
        ended = yield Round([task for own in goals.values() for task in own], "Scoring candidates")
        self.seconds = ended.seconds
        for candidate, tasks in goals.items():
            if failed := [ended.failures[t.key] for t in tasks if t.key in ended.failures]:
                candidate.state, candidate.reason = "failed", failed[0]
            elif result := assemble(self._audits[candidate], ended.outputs, {}):
                self._rate(candidate, result)
            if candidate.state != "screened":
                del self._audits[candidate]

    def _rate(self, candidate: Candidate, screening: Result) -> None:
        """Score a candidate, and drop it if it is plainly useless or leaks.

        This only saves the time of a full audit, which alone can clear a candidate.
        """
        baseline, own, *_ = arm_scores(screening)  # The two arms of the first target model.
        if not (real := baseline.figure(self.metric)):
            candidate.state = "learnt nothing"  # Its label is blank, or nothing like the real one.
            return
        # Quality covers only the columns that could be compared, so count the others as 0.
        tables, score = self._audits[candidate].tables, own.figure(self.metric) or Figure("")
        kept = len(tables.compared) / len(tables.roles.columns) if self.metric == "quality" else 1
        if kept == 1 or math.isnan(self.real):
            self.real, self.chance = real.value, real.chance
        candidate.score = kept * score.value
        candidate.noise = (score.high - score.low) / (2 * 1.96)
        candidate.auc = max((auc.value for auc in own.figures("auc")), default=math.nan)
        learnable = self.metric == "utility" and real.low > self.chance
        if candidate.auc > own.tolerances.max_auc:
            candidate.state = "leaks"
        elif math.isnan(candidate.score) or (learnable and score.low <= self.chance):
            candidate.state = "learnt nothing"
        else:
            candidate.state = "screened"

    def _audit_the_best(self) -> Rounds:
        """Audit in the order of preference, until the preferred candidate is one that passes."""
        while (best := self._preferred(self._in("screened", "passes"))) and best.state != "passes":
            if self.audit_seconds and self._spare_seconds() < 0:
                return
            audit = self._audits.pop(best)
            ended = yield Round(audit.goals, f"Auditing {best.generator.title}")
            result = assemble_audit(audit, ended.outputs, ended.failures)
            self.audit_seconds = max(self.audit_seconds, ended.seconds - self.seconds)
            self.seconds = ended.seconds
            if not result or not (verdict := result.verdict):
                best.state, best.reason = "failed", " ".join(set(ended.failures.values()))
                continue
            unsafe = "leaks" if verdict["leak_found"] else "not cleared"
            best.state = "passes" if verdict["verdict"] == "pass" else unsafe
            best.reason, best.advice = verdict["reason"], verdict["advice"]
            best.auc = verdict["strongest_auc"] or best.auc

    def _preferred(self, candidates: Iterable[Candidate]) -> Candidate | None:
        """Of the candidates within noise of the best score, pick one with the least epsilon."""
        ranked = sorted(candidates, key=lambda one: -one.score)
        close = (one for one in ranked if one.score >= ranked[0].score - self._noise(ranked[0]))
        return min(close, key=lambda one: one.epsilon, default=None)

    def _noise(self, candidate: Candidate) -> float:
        cap = MAX_NOISE * abs(self.real - self.chance)
        return 0.0 if math.isnan(candidate.noise) else min(candidate.noise, cap)

    def _done(self) -> bool:
        as_good = any(one.score >= self.real - self._noise(one) for one in self._in("passes"))
        return as_good or (self.seconds > 0 and self._spare_seconds() <= 0)

    def _spare_seconds(self) -> float:
        """The seconds left to search, less time to audit one more candidate and then the winner."""
        return 60 * self.search.minutes - self.seconds - 2 * self.audit_seconds

    def _in(self, *states: str) -> list[Candidate]:
        return [one for one in self.candidates if one.state in states]

    def _audit(self, candidate: Candidate, part: str) -> AuditPlan:
        """Plan the audit of a candidate's file against the members and one of the holdouts."""
        audit = self.search.audit(PARTS[part], with_room=part == "search")
        released, holdout = self.members.read(candidate), self.split.table(part)
        tables = code_audit_tables(audit, self.members.source, released, holdout, random_split=True)
        tables = replace(tables, independent_rows=True)
        return build_plan_for_tables(audit, tables, random_split=True)

    def result(self, outputs: Mapping[str, Output], failures: Mapping[str, str]) -> Result:
        """Build the result: the candidates so far and, at the end, the final audit and release."""
        source, confirmed, winner = self.split.source, self.confirmation, self.winner
        columns = ["setting", "epsilon", "state", "score", "auc", "reason", "advice"]
        rows = [
            [one.generator.name, *(getattr(one, name) for name in columns), one is winner]
            for one in self.candidates
            if one.state not in ("waiting", "made")
        ]
        frames = {"candidates": pd.DataFrame(rows, columns=["generator", *columns, "winner"])}
        coded = self.members.coded
        values = coded.source.frame[coded.roles.columns].nunique()
        facts: dict[str, Any] = {
            "metric": self.metric,
            "people": self.split.people,
            "label": coded.roles.label,
            "learnt_from": coded.table.headcount,  # The members who have a label.
            "detailed_columns": list(values.nlargest(3).index),
        }
        facts |= {"real": self.real, "chance": self.chance} if math.isfinite(self.real) else {}
        manifest = Manifest(
            kind="search",
            name=self.title,
            settings={},
            data={"name": source.name, "title": source.title, "origin": source.origin},
            libraries=library_versions(["leaklab", "numpy"]),
        )
        if confirmed and winner and confirmed.verdict:
            manifest, frames = confirmed.manifest, {**confirmed.frames, **frames}
            facts |= {"audit": manifest.settings, "notes": winner.notes}
            if confirmed.verdict["verdict"] == "pass":
                frames["release"] = winner.table
                facts["rows"] = len(frames["release"])
                frames["release_file"] = pd.DataFrame({"csv": [winner.file]})
        return Result(manifest, frames).amend(
            kind="search",
            name=self.title,
            settings=self.search.model_dump(mode="json"),
            data=manifest.data | {"search": facts},
            complete=self.finished,
        )
