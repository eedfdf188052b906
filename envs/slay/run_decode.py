"""An observation of slay/Run-v4, in names."""

from __future__ import annotations

from typing import Any

import numpy as np

from envs.slay.decode import amounts, card_counts, named_fields, read_observation
from envs.slay.run_schema import FIELDS, LAYOUT, NAMES


def decode_run_observation(observation: np.ndarray) -> dict[str, Any]:
    """The run as plain dicts and lists. `candidates[a]` is action `a`, less its empty fields."""
    seen = read_observation(observation, LAYOUT, "slay/Run-v4")
    candidates = []
    for record in seen["candidates"][seen["candidates"]["kind"] > 0]:
        fields = named_fields(FIELDS["candidate"], NAMES, record)
        path = {"path": _path(seen["paths"][record["column"]])} if record["column"] else {}
        candidates.append({name: value for name, value in fields.items() if value} | path)
    return {
        **named_fields(FIELDS["run"], NAMES, seen["run"]),
        "deck": card_counts(seen["deck"]),
        "relics": list(amounts(NAMES["relic"], seen["relics"])),
        "potions": amounts(NAMES["potion"], seen["potions"]),
        "path": _path(seen["paths"][0]),
        "candidates": candidates,
    }


def _path(path: Any) -> dict[str, Any]:
    by_room = zip((*NAMES["route"], "nearest"), (*path["routes"], path["nearest"]), strict=True)
    rooms = {name: dict(zip(NAMES["room"], row.tolist(), strict=True)) for name, row in by_room}
    return rooms | {name: int(path[name]) for name in ("burning", "flies")}
