"""The default study against a plain script of scikit-learn and SDMetrics, a fold to each core.

The script is also an independent check on the engine's means.
"""

import textwrap
import warnings
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, roc_curve
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.measuring import cold_study, compile_forests, faster, python, report
from leaklab.data.stored import shipped_table

N, REPEATS, LABEL, SENSITIVE, NUMERIC = 5000, 20, "employed", "RAC1P", "AGEP"
SPLITS = StratifiedKFold(5, shuffle=True, random_state=0)


def cart(members: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    made = members.iloc[rng.integers(N, size=N * REPEATS), :1].reset_index(drop=True)
    for column in members.columns[1:]:
        kind = DecisionTreeRegressor if column == NUMERIC else DecisionTreeClassifier
        tree = kind(min_samples_leaf=100 // REPEATS).fit(members[made.columns], members[column])
        pools = members[column].groupby(tree.apply(members[made.columns])).agg(list)
        leaves = pd.Series(tree.apply(made))
        made[column] = leaves.groupby(leaves).transform(
            lambda g, p=pools: rng.choice(p[g.name], len(g))
        )
    return made


def quality(members: pd.DataFrame, made: pd.DataFrame) -> float:
    from sdmetrics.reports.single_table import QualityReport

    kinds = {c: {"sdtype": "numerical" if c == NUMERIC else "categorical"} for c in members}
    with warnings.catch_warnings(action="ignore"):
        found = QualityReport()
        found.num_rows_subsample = None
        found.generate(members, made, {"columns": kinds}, verbose=False)
    return float(found.get_score())


def attribute_attack(x: Any, y: Any, asked: Any, truth: Any, leaf: int) -> float:
    forest = RandomForestClassifier(min_samples_leaf=leaf).fit(x, y)
    false, true, cuts = roc_curve(y, forest.predict_proba(x)[:, 1])
    cut = cuts[np.argmin((1 - true) ** 2 + false**2)]
    return float(balanced_accuracy_score(truth, forest.predict_proba(asked)[:, 1] >= cut))


def one_fold(table: pd.DataFrame, training: Any, testing: Any, generator: str) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    members, test = table.iloc[rng.permutation(training)[:N]], table.iloc[testing]
    made = cart(members, rng) if generator == "cart" else pd.concat([members] * REPEATS)
    inputs = table.columns.drop([LABEL, SENSITIVE])
    target = RandomForestClassifier().fit(made[inputs], made[LABEL])
    evaluate = RandomForestClassifier().fit(members[inputs], members[LABEL])
    both = pd.concat([members, test])
    chance = target.predict_proba(both[inputs])[:, 1]
    loss = -np.log(np.where(both[LABEL], chance, 1 - chance).clip(1e-6, 1 - 1e-6))
    is_member, mia, aia, strong = np.arange(len(both)) < N, [], [], []
    for known, asked in SPLITS.split(loss, is_member):
        false, true, cuts = roc_curve(is_member[known], -loss[known])
        guess = -loss[asked] >= cuts[np.argmax(true - false)]
        mia.append(balanced_accuracy_score(is_member[asked], guess))
    x, y = chance[N:, None], test[SENSITIVE].to_numpy()
    for known, asked in SPLITS.split(x, y):
        fit, check = train_test_split(known, stratify=y[known], random_state=0)
        tried = {k: attribute_attack(x[fit], y[fit], x[check], y[check], k) for k in (1, 20, 200)}
        leaf = max(tried, key=tried.__getitem__)
        scores = {k: attribute_attack(x[known], y[known], x[asked], y[asked], k) for k in {1, leaf}}
        aia.append(scores[1])
        strong.append(scores[leaf])
    shuffled = made.apply(lambda column: rng.permutation(column.to_numpy()))
    return {
        "generator": generator,
        "utility": balanced_accuracy_score(test[LABEL], chance[N:] > 0.5),
        "quality": quality(members, made),
        "shuffled": quality(members, shuffled) if generator == "identity" else np.nan,
        "label_fidelity": balanced_accuracy_score(made[LABEL], evaluate.predict(made[inputs])),
        **{"mia": np.mean(mia), "aia": np.mean(aia), "aia_strong": np.mean(strong)},
    }


def main() -> None:
    compile_forests()
    ours, _ = cold_study()
    plain, _, means = python("-m", "benchmarks.plain_study")
    report("Speed", faster(plain, ours), "2x")
    print(textwrap.indent(f"The plain script's means:\n{means}", "  "), end="")


if __name__ == "__main__":
    shipped = shipped_table("acs-ma-2018")
    frame = pd.DataFrame(shipped.values.astype(int), columns=shipped.schema.names)
    rows = Parallel(n_jobs=-1)(
        delayed(one_fold)(frame, *parts, name)
        for parts in SPLITS.split(frame, frame[LABEL])
        for name in ("identity", "cart")
    )
    print(pd.DataFrame(rows).groupby("generator").mean().round(3).to_string())
