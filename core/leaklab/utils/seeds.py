"""Seeds that depend only on what is computed, never on order, workers or cache state."""

import hashlib


def derive_seed(seed: int, *stage: str | int) -> int:
    """A 32-bit seed for one stage, such as `derive_seed(study.seed, fold, "target")`."""
    path = "/".join(str(part) for part in (seed, *stage))
    return int.from_bytes(hashlib.sha256(path.encode()).digest()[:4], "big")
