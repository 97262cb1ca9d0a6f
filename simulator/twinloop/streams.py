"""Random streams. Each derives from (seed, purpose, round, id), so no draw depends on the order of other draws."""

from hashlib import blake2b

import numpy as np


def derive(seed: int, purpose: str, *ids: int) -> int:
    """A 63-bit seed for one purpose."""
    key = " ".join([purpose, *(str(int(number)) for number in (seed, *ids))])
    return int.from_bytes(blake2b(key.encode(), digest_size=8).digest()) >> 1


def stream(seed: int, purpose: str, *ids: int) -> np.random.Generator:
    return np.random.default_rng(derive(seed, purpose, *ids))
