"""How a person plays a battle in the terminal. Rows and columns count from 1, as choices do."""

from __future__ import annotations

from typing import cast

import numpy as np

from envs.batch import Batch
from envs.game import Play
from envs.play import Ask, Menu
from envs.royale.batch import BattleBatch
from envs.royale.battle import SEAT_NAMES
from envs.royale.schema import (
    COLUMNS,
    FIRST_ABILITY,
    HAND_SIZE,
    ROWS,
    WAIT,
    decode_observation,
    encode_action,
)
from envs.royale.text import describe
from envs.spec import OBSERVATION, unpack_masks

#: How many decisions each choice waits for.
WAITS = {"Wait a moment": 1, "Wait for longer": 6}


def _view(batch: Batch, seat: int) -> str:
    arena = describe(cast(BattleBatch, batch).battle_in(0, seat), seat, first_number=1)
    return f"{arena}\nYou are {SEAT_NAMES[seat].lower()}."


def _ask_actions(batch: Batch, seat: int, ask: Ask) -> list[list[int]]:
    """Asks for a card, a row and a column."""
    out = batch.buffers
    mask = unpack_masks(out.masks[0, seat], batch.spec.mask_bits)
    legal = mask[1:FIRST_ABILITY].reshape(HAND_SIZE, ROWS, COLUMNS)
    hand = [name or "" for name in decode_observation(out.observations[OBSERVATION][0, seat]).hand]
    others = {label: [[WAIT]] * count for label, count in WAITS.items()}
    for action in (FIRST_ABILITY + np.flatnonzero(mask[FIRST_ABILITY:])).tolist():
        others[batch.action_name(0, seat, action)] = [[action]]
    (card,) = ask(Menu(_view(batch, seat), [*hand, *others], barred=_barred(legal)))
    if card >= HAND_SIZE:
        return [*others.values()][card - HAND_SIZE]
    chosen = [card]
    for axis in ("Row", "Column"):
        left = legal[tuple(chosen)]
        labels = [f"{axis} {at + 1}" for at in range(len(left))]
        chosen += ask(Menu(f"Where to play {hand[card]}:", labels, barred=_barred(left)))
    return [[encode_action(*chosen)]]


def _barred(legal: np.ndarray) -> frozenset[int]:
    return frozenset(np.flatnonzero(~legal.reshape(len(legal), -1).any(axis=1)).tolist())


PLAY = Play(pages={"arena": _view}, view=_view, ask_actions=_ask_actions)
