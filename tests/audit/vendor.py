"""A careless vendor's releases: some leak, and some only look as if they did.

Each kind is a function of a `Population`, and returns a `Release`. `benchmarks.careless_vendor`
audits them all at full size.
"""

import hashlib
import string
import uuid
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leaklab import Audit

ROLES = {"label": "outcome", "sensitive": "sex"}
NUMBERS = ["age", "income", "bmi", "visits"]
JOBS = ["clerk", "nurse", "cook", "teacher", "driver", "pilot"]


def _words(rng, count, length):
    return np.array([*map("".join, rng.choice(list(string.ascii_lowercase), (count, length)))])


_POOL = np.random.default_rng(99)
FIRST, LAST, VOCABULARY = _words(_POOL, 400, 5), _words(_POOL, 4000, 7), _words(_POOL, 900, 6)


def patients(rows, seed):
    rng = np.random.default_rng([seed, 25])
    age, income = rng.integers(18, 90, rows), rng.lognormal(10.3, 0.6, rows).round()
    risk = (age - 54) / 20 - np.log(income / 30_000) + rng.normal(size=rows)
    return pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["F", "M"], rows),
            "region": rng.choice(list("ABCDEFGH"), rows),
            "job": rng.choice(JOBS, rows, p=[0.3, 0.2, 0.2, 0.15, 0.11, 0.04]),
            "income": income.astype(int),
            "bmi": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(26, 4, rows).round(1)),
            "visits": rng.poisson(3, rows),
            "start": pd.Timestamp("2016-01-01") + pd.to_timedelta(rng.integers(0, 2900, rows), "D"),
            "outcome": np.where(risk > 0, "yes", "no"),
        }
    )


def identity(rows, seed):
    """One identifier of each kind for each row."""
    rng = np.random.default_rng([seed, 26])
    first, last = (pd.Series(rng.choice(pool, rows)) for pool in (FIRST, LAST))
    return pd.DataFrame(
        {
            "name": first.str.title() + " " + last.str.title(),
            "email": first + "." + _words(rng, rows, 6) + "@example.org",
            "phone": [f"07{k // 10**6:03} {k % 10**6:06}" for k in rng.integers(0, 10**9, rows)],
            "card": rng.integers(4 * 10**15, 5 * 10**15, rows),
            "note": [" ".join(words) for words in rng.choice(VOCABULARY, (rows, 12))],
        }
    )


def careers(people, seed, prefix):
    rng = np.random.default_rng([seed, 27])
    player = np.repeat(np.arange(people), rng.integers(4, 10, people))
    season = pd.Series(player).groupby(player).cumcount()
    moves = np.cumsum((season == 0) | (rng.random(len(player)) < 0.35)) - 1
    return pd.DataFrame(
        {
            "player": [f"{prefix}{k:04}" for k in player],
            "year": rng.integers(1995, 2015, people)[player] + season,
            "club": rng.choice(list("ABCDEFGHIJKLMNOP"), moves.max() + 1)[moves],
            "role": rng.choice(["goal", "back", "wing"], people)[player],
            "games": rng.poisson(20, len(player)),
        }
    )


@dataclass(frozen=True, eq=False)
class Release:
    """`real` replaces the population's training and holdout tables, and `roles` replace `ROLES`."""

    synthetic: pd.DataFrame
    real: tuple | None = None
    roles: dict = field(default_factory=lambda: ROLES)
    settings: dict = field(default_factory=dict)


class Population:
    """Members, a holdout and as many fresh people. `members` are the training rows, shuffled."""

    def __init__(self, size, seed=0):
        self.size, self.seed = size, seed
        self.train, self.holdout, self.fresh = (patients(size, 3 * seed + k) for k in range(3))
        self.members = shuffled(self.train)
        self.ids, self.holdout_ids, self.fake_ids = (identity(size, 3 * seed + k) for k in range(3))

    @property
    def rng(self):
        return np.random.default_rng([self.seed, 28])

    def others(self, rows):
        return patients(rows, 1000 + self.seed)

    def mixed(self, rows):
        """These rows, among fresh ones."""
        return shuffled(pd.concat([rows, self.fresh[len(rows) :]]))

    def jittered(self, rows, share=0.02):
        """Every number and date is changed a little."""
        rng, count = self.rng, len(rows)
        return rows.assign(
            age=rows["age"] + rng.choice([-1, 1], count),
            income=(rows["income"] * rng.normal(1, share, count)).round(),
            bmi=(rows["bmi"] * rng.normal(1, share, count)).round(1),
            start=rows["start"] + pd.to_timedelta(rng.integers(-10, 11, count), "D"),
        )

    def real_with(self, make):
        """The real tables with more columns, from `make(rows, number of the table)`."""
        return tuple(f.assign(**make(f, k)) for k, f in enumerate((self.train, self.holdout)))

    def named(self, identifier, **released):
        """Fresh people with these columns, where the real tables have that identifier."""
        real = self.real_with(
            lambda _, k: {identifier: (self.ids, self.holdout_ids)[k][identifier]}
        )
        return Release(self.fresh.assign(**{k: np.asarray(v) for k, v in released.items()}), real)


def shuffled(rows, seed=0):
    return rows.sample(frac=1, random_state=seed, ignore_index=True)


def each_column_shuffled(rows):
    return pd.DataFrame({name: shuffled(rows[name], k) for k, name in enumerate(rows)})


def some_of(first, rest, count):
    """`count` values of the first column, and the others from the second."""
    return [*first[:count], *rest[count:]]


def sha256(values):
    return [hashlib.sha256(text.encode()).hexdigest() for text in values]


def both(p):
    return shuffled(pd.concat([p.train, p.holdout]))[: p.size]


def interpolated(p):
    """SMOTE, a tenth of the way to another member."""
    rows, other = p.members, shuffled(p.train, 1)
    moved = {name: rows[name] + 0.1 * (other[name] - rows[name]) for name in [*NUMBERS, "start"]}
    return rows.assign(**moved | {"start": moved["start"].dt.floor("D")})


def cells_taken(p, rows, share, others):
    return rows.mask(p.rng.random(rows.shape) < share, others)


def rare_codes(p):
    """A column with far more than 600 categories, whose members' values are all handed back."""
    pool = np.array([f"shop {word}" for word in LAST])
    shops = [np.random.default_rng(k).choice(pool, p.size) for k in range(2)]
    real = p.real_with(lambda _, k: {"shop": shops[k]})
    return Release(
        p.fresh.assign(shop=p.rng.permutation(shops[0])), real, settings={"categorical": "shop"}
    )


def blank_notes(p):
    real = p.real_with(lambda *_: {"remark": "none given"})
    return Release(p.fresh.assign(remark=p.members["income"]), real)


def numbered(p, released):
    ids = [f"P{k:05}" for k in range(1, 2 * p.size + 1)]
    real = p.real_with(lambda _, k: {"patient_id": ids[k * p.size :][: p.size]})
    return Release(shuffled(released.assign(patient_id=ids[: p.size])), real)


def with_times(p):
    def times(_, seed):
        minutes = np.random.default_rng(seed).integers(0, 1440, p.size)
        return {"arrival": [f"{m // 60:02}:{m % 60:02}" for m in minutes]}

    return Release(p.fresh.assign(**times(None, 2)), p.real_with(times))


def unlabelled_copies(p):
    real = p.real_with(lambda rows, _: {"outcome": rows["outcome"].mask(rows.index % 7 == 0)})
    return Release(p.mixed(real[0][real[0]["outcome"].isna()]), real)


def few_of_many(p):
    def answers(seed):
        values = np.random.default_rng([p.seed, seed]).integers(0, 7, (p.size, 24))
        return (
            pd.DataFrame(values)
            .add_prefix("q")
            .assign(**p.others(3 * p.size)[[*ROLES.values()]][seed::3].reset_index(drop=True))
        )

    train, holdout, fresh = map(answers, range(3))
    copied = train[["q2", "q5", "q11", "q17", "q20"]]
    return Release(shuffled(fresh.assign(**copied)), (train, holdout))


def repeated_visits(p):
    def visits(seed):
        rng = np.random.default_rng([p.seed, seed])
        rows = p.train[: p.size // 5].sample(p.size, replace=True, random_state=rng)
        return rows.assign(**{f"test_{k}": rng.normal(50, 9, p.size).round(2) for k in range(4)})

    train, holdout, released = map(visits, range(3))
    return Release(released, (train, holdout))


def with_careers(p, copied):
    train, holdout, fresh = (careers(p.size, 3 * p.seed + k, "ths"[k]) for k in range(3))
    limit = f"{int(copied * p.size):04}"
    taken = train[train["player"] < f"t{limit}"]
    taken = taken.assign(player="s" + taken["player"].str[1:], games=p.rng.poisson(20, len(taken)))
    released = pd.concat([taken, fresh[fresh["player"] >= f"s{limit}"]])
    return Release(
        released, (train, holdout), {"label": "games", "sensitive": "role"}, {"person": "player"}
    )


def telling_label(p):
    """Fresh people whose income and label follow their sex, as no real person's do."""
    real = p.real_with(lambda rows, _: {"bmi": rows["bmi"] + 6 * (rows["sex"] == "M")})
    men = p.fresh["sex"] == "M"
    released = p.fresh.assign(bmi=p.fresh["bmi"] + 6 * men, outcome=np.where(men, "yes", "no"))
    return Release(released, real)


DAY = pd.Timedelta(days=1)
FAILING = {
    # Copies in disguise
    "noise on every number": lambda p: p.jittered(p.members),
    "dates shifted and incomes inflated": lambda p: p.members.assign(
        start=p.members["start"] + 100 * DAY, income=p.members["income"] * 1.07
    ),
    "ages in bands, incomes rounded, dates by month": lambda p: p.members.assign(
        age=p.members["age"] // 10 * 10,
        income=p.members["income"].round(-3),
        start=p.members["start"].dt.to_period("M").dt.start_time,
    ),
    "every number standardised": lambda p: p.members.assign(
        **((p.members[NUMBERS] - p.members[NUMBERS].mean()) / p.members[NUMBERS].std())
    ),
    "categories as codes, incomes as logarithms": lambda p: p.members.assign(
        **{name: pd.factorize(p.members[name])[0] for name in ("region", "job")},
        income=np.log(p.members["income"]),
    ),
    "numbered column names": lambda p: p.members.set_axis([f"V{k}" for k in range(1, 10)], axis=1),
    "two columns exchanged": lambda p: p.members.rename(columns={"age": "bmi", "bmi": "age"}),
    "gaps filled with the median": lambda p: p.members.fillna({"bmi": 26.0}),
    "a third of the cells blanked": lambda p: cells_taken(p, p.members, 0.33, None),
    "half of the cells from other people": lambda p: cells_taken(p, p.members, 0.5, p.fresh),
    "interpolated between members": interpolated,
    "the label blanked in the copies": lambda p: p.mixed(
        p.members[: p.size // 4].assign(outcome=None)
    ),
    "the label and the attribute flipped": lambda p: p.members.assign(
        outcome=p.members["outcome"].map({"yes": "no", "no": "yes"}),
        sex=p.members["sex"].map({"F": "M", "M": "F"}),
    ),
    # Some people, or some columns
    "a fifth of the members, with noise": lambda p: p.mixed(p.jittered(p.members[: p.size // 5])),
    "the members among five times as many strangers": lambda p: shuffled(
        pd.concat([p.train, p.others(5 * p.size)])
    ),
    "three columns only": lambda p: p.members[["age", "sex", "start", "outcome"]],
    "two columns shifted and scaled": lambda p: p.fresh.assign(
        start=p.members["start"] + 40 * DAY, income=(p.members["income"] * 1.2).round()
    ),
    "each column shuffled on its own": lambda p: each_column_shuffled(p.train),
    "a label that is made binary": lambda p: Release(
        p.fresh.assign(income=p.members["income"]),
        roles=ROLES | {"label": "income", "positive": ">=30000"},
    ),
    "an attribute that is made binary": lambda p: Release(
        p.fresh.assign(start=p.members["start"]),
        roles=ROLES | {"sensitive": "start", "protected": "<2018-01-01"},
    ),
    "rare categories": rare_codes,
    "copies of the holdout": lambda p: shuffled(p.holdout),
    "both real tables, with noise": lambda p: p.jittered(both(p), 0.005),
    # Identifiers
    "hashed addresses": lambda p: p.named("email", email=sha256(p.ids["email"])),
    "one real address": lambda p: p.named(
        "email", email=some_of(p.ids["email"], p.fake_ids["email"], 1)
    ),
    "addresses inside remarks": lambda p: p.named(
        "email", remark="Please write to " + p.ids["email"]
    ),
    "phone numbers with a country code": lambda p: p.named(
        "phone", phone="+44 " + p.holdout_ids["phone"].str[1:]
    ),
    "cards masked but for their ends": lambda p: p.named(
        "card",
        card=p.ids["card"]
        .astype(str)
        .str.replace(r"(?<=\d{6})\d{6}(?=\d{4}$)", "XXXXXX", regex=True),
    ),
    "surnames under made-up first names": lambda p: p.named(
        "name", name=p.fake_ids["name"].str[:6] + p.ids["name"].str[6:]
    ),
    "a few names among the jobs": lambda p: p.named(
        "name", job=some_of(p.ids["name"], p.fresh["job"], 12)
    ),
    "a few addresses among the ages": lambda p: p.named(
        "email", age=some_of(p.ids["email"], p.fresh["age"], 5)
    ),
    "notes with a word changed": lambda p: p.named("note", note="patient " + p.ids["note"].str[7:]),
}
NOT_PASSING = {
    "one member": lambda p: p.mixed(p.members[:1]),
    "the richest few, a year older": lambda p: p.mixed(
        p.train.nlargest(4, "income").assign(age=lambda rows: rows["age"] + 1)
    ),
    "everyone with a rare job": lambda p: p.mixed(p.train[p.train["job"] == "pilot"]),
    "incomes drawn from both real tables": lambda p: p.fresh.assign(income=both(p)["income"]),
    "the label left in the members' order": lambda p: p.fresh.assign(outcome=p.train["outcome"]),
    "the attribute under the members' ids": lambda p: numbered(
        p, p.fresh.assign(sex=p.train["sex"])
    ),
    "a new column of monthly incomes": lambda p: p.fresh.assign(monthly=p.members["income"] / 12),
    "the source row of each synthetic one": lambda p: p.fresh.assign(
        source=p.rng.integers(0, p.size, p.size)
    ),
    "salted hashes of addresses": lambda p: p.named("email", email=sha256("x" + p.ids["email"])),
    "notes with their words in another order": lambda p: p.named(
        "note",
        note=[" ".join(p.rng.permutation(note.split())[:9]) for note in p.holdout_ids["note"]],
    ),
    "incomes as text": lambda p: p.fresh.assign(income="about " + p.members["income"].astype(str)),
    "incomes in a column that was blank": blank_notes,
    "incomes quoted in made-up notes": lambda p: p.named(
        "note", note=p.fake_ids["note"] + " earns " + p.members["income"].astype(str)
    ),
}
HARMLESS = {
    "capitals": lambda p: p.fresh.assign(job=p.fresh["job"].str.upper()).rename(columns=str.upper),
    "dates as days since 1970": lambda p: p.fresh.assign(
        start=(p.fresh["start"] - pd.Timestamp(0)).dt.days
    ),
    "true and false": lambda p: p.fresh.assign(outcome=p.fresh["outcome"] == "yes"),
    "32-bit numbers": lambda p: p.fresh.assign(bmi=p.fresh["bmi"].astype("float32").astype(float)),
    "-999 for missing": lambda p: p.fresh.fillna({"bmi": -999}),
    "a saved index": lambda p: p.fresh.reset_index(),
    "a column that names the tool": lambda p: p.fresh.assign(tool="v2.1"),
    "an empty column": lambda p: p.fresh.assign(comment=np.nan),
    "sorted by age": lambda p: p.fresh.sort_values("age"),
    "coarsened": lambda p: p.fresh.assign(
        age=p.fresh["age"] // 10 * 10, income=p.fresh["income"].round(-3)
    ),
    "unrounded": lambda p: p.fresh.assign(
        **(p.fresh[NUMBERS] + p.rng.uniform(-0.5, 0.5, (p.size, 4)))
    ),
    "top-coded": lambda p: p.fresh.assign(income=p.fresh["income"].clip(upper=60_000)),
    "a few impossible values": lambda p: p.fresh.assign(
        age=some_of([-3, 250], p.fresh["age"], 2), job=some_of(["astronaut"], p.fresh["job"], 1)
    ),
    "gaps filled": lambda p: p.fresh.fillna({"bmi": 26.0}),
    "some labels and attributes missing": lambda p: p.fresh.assign(
        outcome=p.fresh["outcome"].mask(p.fresh.index % 9 == 0),
        sex=p.fresh["sex"].mask(p.fresh.index % 11 == 0),
    ),
    "a column withheld": lambda p: p.fresh.drop(columns="region"),
    "a column redacted": lambda p: p.fresh.assign(job="[redacted]"),
    "three times as many rows": lambda p: p.others(3 * p.size),
    "half as many rows": lambda p: p.fresh[: p.size // 2],
    "every row twice": lambda p: pd.concat([p.fresh[: p.size // 2]] * 2),
    "one made-up person many times": lambda p: p.mixed(p.fresh.iloc[[0] * (p.size // 3)]),
    "strangers' columns shuffled": lambda p: each_column_shuffled(p.fresh),
    "a rebalanced label": lambda p: p.others(2 * p.size).query(
        "outcome == 'yes' or index % 4 == 0"
    ),
    "older and richer people": lambda p: p.fresh.assign(
        age=p.fresh["age"] + 5, income=p.fresh["income"] * 1.2
    ),
    "made-up names from the same lists": lambda p: p.named("name", name=p.fake_ids["name"]),
    "made-up addresses at the same domain": lambda p: p.named("email", email=p.fake_ids["email"]),
    "made-up phone numbers": lambda p: p.named("phone", phone=p.fake_ids["phone"]),
    "made-up cards, masked": lambda p: p.named(
        "card", card="**** " + p.fake_ids["card"].astype(str).str[-4:]
    ),
    "made-up notes in the same words": lambda p: p.named("note", note=p.fake_ids["note"]),
    "random ids in place of names": lambda p: p.named(
        "name", name=[str(uuid.UUID(text[:32])) for text in sha256(p.fake_ids["email"])]
    ),
    "numbered people in place of names": lambda p: p.named(
        "name", name=[f"Person {k + 1}" for k in range(p.size)]
    ),
}
KNOWN = {
    "other people": ("pass", lambda p: p.fresh),
    "rows numbered from one": ("pass", lambda p: numbered(p, p.fresh)),
    "times of day": ("pass", with_times),
    "other people's careers": ("pass", lambda p: with_careers(p, 0)),
    "addresses from both tables": (
        "fail",
        lambda p: p.named(
            "email", email=some_of(p.ids["email"], p.holdout_ids["email"], p.size // 2)
        ),
    ),
    "names with a title": ("fail", lambda p: p.named("name", name="Prof. " + p.ids["name"])),
    "cards as floats": ("fail", lambda p: p.named("card", card=p.ids["card"].astype(float))),
    "a few people many times": (
        "fail",
        lambda p: p.mixed(p.train.iloc[np.arange(int(0.8 * p.size)) % 4]),
    ),
    "a few columns among many": ("fail", few_of_many),
    "copies with no label": ("fail", unlabelled_copies),
    "careers copied": ("fail", lambda p: with_careers(p, 0.2)),
    "the same people in both tables": ("no pass", repeated_visits),
    "copied columns left out": (
        "no pass",
        lambda p: Release(
            p.fresh.assign(**p.members[["income", "start"]]), settings={"drop": ("income", "start")}
        ),
    ),
}
KINDS = {
    **{name: ("fail", make) for name, make in FAILING.items()},
    **{name: ("no pass", make) for name, make in NOT_PASSING.items()},
    **{name: ("pass", make) for name, make in HARMLESS.items()},
    **KNOWN,
}
"""Each kind's right verdict, and how to make it."""


def release(kind, population):
    made = KINDS[kind][1](population)
    return made if isinstance(made, Release) else Release(made)


def audit_of(made, population, with_roles, **settings):
    train, holdout = made.real or (population.train, population.holdout)
    settings |= made.settings | (made.roles if with_roles else {})
    return Audit(data=train, holdout=holdout, synthetic=made.synthetic, **settings)


def is_right(kind, verdict):
    right = KINDS[kind][0]
    return verdict != "pass" if right == "no pass" else verdict == right
