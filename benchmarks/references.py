"""The default study with `lira` and `rmia`, cold, against the first release."""

from benchmarks.measuring import cold_study, compile_forests, faster, first_release, report

FLAGS = ("--attacks", "mia,aia,lira,rmia")


def main() -> None:
    compile_forests()
    with first_release() as old:
        (before, _), (now, memory) = cold_study(*FLAGS, source=old), cold_study(*FLAGS)
    report("Cold", faster(before, now), "3x, then 5x")
    report("Largest process", f"{memory:,.0f} MB", "under 1,000 MB")
