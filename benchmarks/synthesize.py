"""`leaklab synthesize` with its defaults on 8,000 rows, judged on rows that it never saw."""

import tempfile
from pathlib import Path

import pandas as pd

import leaklab
from benchmarks.measuring import ROOT, compile_forests, python, report
from leaklab.data.stored import shipped_dataset

ROWS, UNSEEN = 8_000, 4_000
BANK = ROOT.parent / "shared" / "data" / "classic" / "bank.csv"


def tables() -> dict[str, tuple[pd.DataFrame, str]]:
    found = {
        "acs-ma-2018": (shipped_dataset("acs-ma-2018").frame, "employed"),
        "adult": (shipped_dataset("adult").frame, "income"),
    }
    return found | ({"bank.csv": (pd.read_csv(BANK, sep=";"), "y")} if BANK.exists() else {})


def measure(name: str, frame: pd.DataFrame, label: str, folder: Path) -> None:
    shuffled = frame.sample(frac=1, random_state=0)
    unseen = shuffled[: min(UNSEEN, len(frame) // 4)]
    real = shuffled[len(unseen) :][:ROWS]
    real.to_csv(source := folder / "real.csv", index=False)
    flags = [f"--label={label}", f"--out={folder}/out", f"--cache={folder}/cache", "--records"]
    seconds, _, printed = python("-m", "leaklab", "synthesize", source, *flags)
    print(f"  {name}: {' '.join(printed.split())[:330]}")
    report(f"{name}, {len(real):,} rows: time", f"{seconds:.0f} s", "300 s, and 60 s is the goal")
    members = real[(pd.read_csv(folder / "out/records/split.csv")["part"] == "member").to_numpy()]
    audit = leaklab.Audit(
        data=members, holdout=unseen, synthetic=folder / "out/release/synthetic.csv", label=label
    )
    result = leaklab.run(audit, cache=folder / "cache", progress=False)
    assert result.verdict
    report("  an audit with unseen rows", result.verdict["verdict"], "pass")
    utility = result.summary[result.summary["metric"] == "utility"]
    with_real, own = utility["mean"] - utility["chance"]
    measured = f"{own / with_real:.0%} ({own + 0.5:.3f} against {with_real + 0.5:.3f})"
    report("  share of real data's margin over chance", measured, "at least 80%")


def main() -> None:
    compile_forests()
    for name, (frame, label) in tables().items():
        with tempfile.TemporaryDirectory() as folder:
            measure(name, frame, label, Path(folder))
