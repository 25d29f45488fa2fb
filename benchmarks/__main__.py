"""`python -m benchmarks [NAME ...]`: each prints what it measured beside its target."""

import sys
from importlib import import_module

NAMES = (
    "commands",
    "features",
    "default_study",
    "references",
    "classes",
    "forests",
    "plain_study",
    "ctgan",
    "ctgan_departures",
    "generators",
    "private",
    "scaling",
    "reading",
    "dashboard",
    "classroom",
    "false_alarms",
    "study_alarms",
    "audit_alarms",
    "careless_vendor",
    "audit_speed",
    "attack_strength",
    "codebook",
    "synthesize",
    "synthesize_leaks",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"No benchmark is called {unknown.pop()}. Choose from {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        module = import_module(f"benchmarks.{name}")
        print(f"\n{module.__doc__}", flush=True)
        module.main()
