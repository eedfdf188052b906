"""Many observations at once as record arrays, with powers, relics and cards by their names."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from envs.slay import climb_schema
from envs.slay.content import OTHER_CARD
from envs.slay.schema import FEATURE, PILES, Layout, record


def named(observations: np.ndarray, layout: Layout, counts_own_cards: bool = True) -> np.ndarray:
    """A view of observations [row, feature]. A card's count is [plain, upgraded]."""
    return observations.view(_named_type(layout, counts_own_cards))[:, 0]


def named_climb(observations: np.ndarray) -> dict[str, Any]:
    """`fight` and `choice` share their features, and `stage` says which of them a row holds."""
    header = observations[:, : len(climb_schema.HEADER)].view(record(climb_schema.HEADER))[:, 0]
    return {name: header[name] for name in climb_schema.INDEX} | {
        "fight": named(observations[:, climb_schema.FIGHT_BLOCK], climb_schema.FIGHT, False),
        "choice": named(observations[:, climb_schema.CHOICE_BLOCK], climb_schema.CHOICE, False),
    }


@cache
def _named_type(layout: Layout, counts_own_cards: bool) -> np.dtype:
    names, whole = layout.NAMES, layout.LAYOUT
    blocks = {"relics": _one_each(names["relic"])}
    if counts_own_cards:
        cards = [names["card"][card] or OTHER_CARD for card in layout.COUNTED_CARDS]
        blocks |= dict.fromkeys((*PILES, "deck"), _one_each(cards, np.dtype((FEATURE, 2))))
    if "power" not in names:
        return _replaced(whole, blocks | {"potions": _one_each(names["potion"])})
    monster = _replaced(whole["monsters"].base, {"powers": _one_each(names["monster_power"])})
    monsters = np.dtype((monster, whole["monsters"].shape))
    return _replaced(whole, blocks | {"powers": _one_each(names["power"]), "monsters": monsters})


def _one_each(names: Sequence[str], kind: np.dtype = FEATURE) -> np.dtype:
    places = {name: names.index(name) * kind.itemsize for name in names if name}
    fields = {"names": [*places], "formats": [kind] * len(places), "offsets": [*places.values()]}
    return np.dtype(fields | {"itemsize": len(names) * kind.itemsize})  # type: ignore[call-overload]


def _replaced(whole: np.dtype, blocks: dict[str, np.dtype]) -> np.dtype:
    return np.dtype([(name, blocks.get(name, whole[name])) for name in whole.names or ()])
