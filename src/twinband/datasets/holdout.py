"""Holding part of a split out, without letting neighbouring frames fall on both sides."""

import numpy as np

from twinband.core.errors import TwinbandError
from twinband.datasets.dataset import Split

_RUNS = 20


def hold_out(split: Split, share: float) -> tuple[Split, Split]:
    """Cut the split into 20 runs of neighbouring names, and set `share` of the runs aside.

    The choice is the same for every training seed, so that runs can be compared.
    """
    count = len(split.samples)
    if count < 2:
        raise TwinbandError(f"'{split.name}' has one pair, so none can be held out. Add more, or a val split.")
    runs = min(_RUNS, count)
    chosen = np.random.default_rng(0).permutation(runs)[: np.clip(round(share * runs), 1, runs - 1)]
    held = np.isin(np.arange(count) * runs // count, chosen)
    kept, aside = (
        tuple(s for s, side in zip(split.samples, held, strict=True) if side == wanted) for wanted in (False, True)
    )
    return Split(split.name, split.classes, kept), Split("holdout", split.classes, aside)
