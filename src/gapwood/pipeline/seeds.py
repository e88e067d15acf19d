"""Seeds that depend on what a piece of work is, and not on what else is run."""

import hashlib


def derive_seed(seed: int, *identity: str | int | float) -> int:
    """A seed below 2**32 for the work that `identity` names, such as ("folds", "heart")."""
    name = "\0".join(map(str, (seed, *identity)))
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4], "little")
