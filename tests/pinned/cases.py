"""Small seeded work whose scores were recorded from the first release, commit 9bd4026."""

from leaklab import Audit, Study
from leaklab.adversarial.settings import Release, Wiretap
from tests.tables import ROLES, messy, people

ATTACKS = ("mia", "aia", "lira", "rmia", "dcr", "domias")


def study(rows=400, **settings):
    default = {"data": messy(rows), "n": 80, "m": 640, "attacks": "mia", "generators": ()}
    return Study(**default | settings, **ROLES, forest="scikit-learn")


def visits(rows):
    """People with one to three rows each."""
    frame = people(rows)
    return frame.assign(who=[f"p{k * 5 // 9:04d}" for k in range(rows)])


CASES = {
    "attacks": lambda: study(700, n=120, m=2400, generators="cart", attacks=ATTACKS, references=2),
    "controls": lambda: study(generators=("disjoint", "independent"), targets="logistic"),
    "targets": lambda: study(targets=("logistic", "boosting", "mlp")),
    "switches": lambda: study(members="training", mia_model="forest", sensitive_as_input=True),
    "people": lambda: study(data=visits(500), person="who", attacks=("mia", "dcr"), seed=3),
    "sdv": lambda: study(
        data=people(200), generators=("ctgan", "tvae", "copula"), epochs=1, targets="logistic"
    ),
    "ctgan-fast": lambda: study(
        data=people(200), generators="ctgan-fast", epochs=2, targets="logistic"
    ),
    "defences": lambda: study(
        data=people(600), defences=("ppan", "ppan-score", "quantile"), targets="logistic"
    ),
    "audit": lambda: Audit(
        data=people(250, 0),
        holdout=people(250, 1),
        synthetic=people(250, 0).assign(age=people(250, 2)["age"]),
        attacks=ATTACKS,
        references=2,
        forest="scikit-learn",
        **ROLES,
    ),
    "release": lambda: Release(source="gaussian", budgets=0.3, steps=60, fresh_steps=30),
    "wiretap": lambda: Wiretap(weights=0.05, losses="equalise", uses=8, steps=30, fresh_steps=20),
}
