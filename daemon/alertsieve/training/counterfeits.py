"""Counterfeit attacks made from a site's false alerts, so that a model can rank before the first real one."""

import numpy as np
from numpy.typing import NDArray

from alertsieve.features.catalogue import CONTEXT, LABEL_STATS, keys
from alertsieve.features.inputs import STATS_DEFAULTS
from alertsieve.features.levels import STEPS_PER_DOUBLING

# With fewer false groups than this, too little is known of what is usual.
FEWEST_GROUPS = 20
FEWEST_ROWS, MOST_ROWS = 1000, 50_000

# Inputs that describe one thing, and so are swapped together. The rest describe the alert itself.
_ASPECTS = ("group_", "pair_", "src_", "dst_", "signature_")
_SWAPPED, _STIRRED, _RENAMED = 0.35, 0.6, 0.4
_MOST_DOUBLINGS = 3
# The levels of 1 and of about a dozen alerts.
_FEW = (8, 30)


def counterfeits(
    inputs: NDArray[np.float32], weights: NDArray[np.float64], input_keys: tuple[str, ...]
) -> NDArray[np.float32]:
    """Rows like the false alerts' `inputs`, each made odd in some of the ways in which attacks are."""
    chance, count = np.random.default_rng(0), min(max(len(inputs), FEWEST_ROWS), MOST_ROWS)

    def drawn() -> NDArray[np.float32]:
        return inputs[chance.choice(len(inputs), count, p=weights / weights.sum())]

    def some(share: float, names: list[str]) -> NDArray[np.bool_]:
        """A mask of these columns in a share of the rows."""
        return (chance.random((count, 1)) < share) & np.isin(input_keys, names)

    made = drawn()
    # Hosts and signatures that are each usual, in a combination that is not.
    aspects = [[key for key in keys(CONTEXT) if key.startswith(aspect)] for aspect in _ASPECTS]
    own = [key for key in input_keys if key not in keys(CONTEXT, LABEL_STATS)]
    for names in (*aspects, own):
        made = np.where(some(_SWAPPED, names), drawn(), made)
    # Hosts with more peers, and more kinds of alert, than usual.
    variety = [each.key for each in CONTEXT if each.direction > 0 or "peers" in each.key]
    steps = chance.integers(_MOST_DOUBLINGS * STEPS_PER_DOUBLING, size=(count, 1)) * chance.integers(
        2, size=made.shape
    )
    made = made + some(_STIRRED, variety) * steps.astype(np.float32)
    # A signature that is new.
    rows = chance.random(count) < _RENAMED
    for key, value in (STATS_DEFAULTS | {"signature_total": chance.integers(*_FEW, rows.sum())}).items():
        made[rows, input_keys.index(key)] = value
    return made
