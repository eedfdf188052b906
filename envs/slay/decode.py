"""An observation or an action, in names."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import numpy as np

from envs.checks import cast_exactly
from envs.errors import SparringError, whole_number
from envs.slay import run_schema, schema
from envs.slay.content import printed
from envs.slay.schema import NAMES


def decode_observation(observation: np.ndarray) -> dict[str, Any]:
    """The fight as plain dicts and lists. Empty slots and absent powers are left out."""
    seen = _read_fight(observation)
    monsters = [
        {"slot": slot}
        | _fields("monster", monster)
        | {"powers": _amounts(NAMES["monster_power"], monster["powers"])}
        for slot, monster in enumerate(seen["monsters"])
        if monster["monster"]
    ]
    slots = [monster["slot"] for monster in monsters]
    hand = [
        _fields("card", card) | {"aims": {at: _fields("aim", card["aims"][at]) for at in slots}}
        for card in seen["hand"]
        if card["card"]
    ]
    held = _amounts(NAMES["relic"], seen["relics"])
    potions = seen["potions"][: seen["fight"]["potion_slots"]]
    return {
        **_fields("fight", seen["fight"]),
        "powers": _amounts(NAMES["power"], seen["powers"]),
        "potions": [NAMES["potion"][potion] or None for potion in potions],
        "relics": {relic: value - 1 for relic, value in held.items()},
        "monsters": monsters,
        "hand": hand,
        "candidates": [_fields("candidate", card) for card in seen["candidates"] if card["card"]],
        **{name: _fields("pile", seen[name]) for name in ("draw_summary", "discard_summary")},
        **{pile: _card_counts(seen[pile]) for pile in schema.PILES},
    }


def decode_action(action: int, observation: np.ndarray | None = None) -> str:
    """What an action does: "play card 2 on monster 0", or with an observation, "play Bash on ...".

    Slots count from 0.
    """
    action = whole_number("The action", action, 0, schema.ACTIONS - 1)
    seen = _read_fight(np.zeros(schema.FEATURES, int) if observation is None else observation)
    index, slot = divmod(action, schema.MONSTER_SLOTS)
    monster = NAMES["monster"][seen["monsters"][slot]["monster"]]
    target = f" on {monster} ({slot})" if monster else f" on monster {slot}"
    if action < schema.FIRST_POTION:
        card = seen["hand"][index]
        aimed = card["targeted"] or slot or not card["card"]
        return f"play {_card(card, index)}{target if aimed else ''}"
    if action < schema.FIRST_DISCARD:
        index -= schema.HAND_SLOTS
        potion = seen["potions"][index]
        aimed = potion in schema.TARGETED_POTIONS or slot or not potion
        return f"use {_potion(seen, index)}{target if aimed else ''}"
    if action < schema.END_TURN:
        return f"discard {_potion(seen, action - schema.FIRST_DISCARD)}"
    if action == schema.END_TURN:
        return "end turn"
    if action == schema.SKIP and not seen["candidates"][-1]["card"]:
        return "skip"
    if action < schema.FIRST_SUBSET:
        index = action - schema.FIRST_PICK
        return f"pick {_card(seen['candidates'][index], index, 'candidate')}"
    subset = action - schema.FIRST_SUBSET
    cards = [_card(card, at) for at, card in enumerate(seen["hand"]) if subset >> at & 1]
    return f"pick {', '.join(cards) or 'nothing'}"


def decode_run_observation(observation: np.ndarray) -> dict[str, Any]:
    """The run as plain dicts and lists. `candidates[a]` is action `a`, less its empty fields."""
    names = run_schema.NAMES
    seen = _read_observation(observation, run_schema.LAYOUT, "slay/Run-v4")
    candidates = []
    for record in seen["candidates"][seen["candidates"]["kind"] > 0]:
        fields = _fields("candidate", record, run_schema)
        path = {"path": _path(seen["paths"][record["column"]])} if record["column"] else {}
        candidates.append({name: value for name, value in fields.items() if value} | path)
    return {
        **_fields("run", seen["run"], run_schema),
        "deck": _card_counts(seen["deck"]),
        "relics": list(_amounts(names["relic"], seen["relics"])),
        "potions": _amounts(names["potion"], seen["potions"]),
        "path": _path(seen["paths"][0]),
        "candidates": candidates,
    }


def _path(path: Any) -> dict[str, Any]:
    names = run_schema.NAMES
    by_room = zip((*names["route"], "nearest"), (*path["routes"], path["nearest"]), strict=True)
    rooms = {name: dict(zip(names["room"], row.tolist(), strict=True)) for name, row in by_room}
    return rooms | {name: int(path[name]) for name in ("burning", "flies")}


def _read_observation(observation: np.ndarray, layout: np.dtype, env_id: str) -> Any:
    features, count = np.ascontiguousarray(observation), layout.itemsize // schema.FEATURE.itemsize
    if features.shape != (count,) or features.dtype.kind not in "iuf":
        raise SparringError(
            f"This has shape {features.shape} and type {features.dtype}. Pass one observation of "
            f"{env_id}, which is {count} numbers."
        )
    return cast_exactly("The observation", features, schema.FEATURE).view(layout)[0]


def _read_fight(observation: np.ndarray) -> Any:
    return _read_observation(observation, schema.LAYOUT, "slay/Combat-v2")


def _fields(kind: str, record: Any, layout: ModuleType = schema) -> dict[str, Any]:
    """A record's numbers by field. Each index is given as the name that it stands for."""
    names = layout.NAMES
    return {
        name: names[name][record[name]] if not typical and name in names else int(record[name])
        for name, typical, _ in layout.FIELDS[kind]
    }


def _amounts(names: tuple[str, ...], held: np.ndarray) -> dict[str, int]:
    return {names[index]: int(held[index]) for index in np.flatnonzero(held)}


def _card_counts(counts: np.ndarray) -> dict[str, int]:
    return {
        printed(NAMES["card"][card], upgraded): int(counts[card, upgraded])
        for card, upgraded in np.argwhere(counts)
    }


def _card(record: Any, index: int, unnamed: str = "card") -> str:
    return printed(NAMES["card"][record["card"]], record["upgrades"]) or f"{unnamed} {index}"


def _potion(seen: Any, slot: int) -> str:
    return NAMES["potion"][seen["potions"][slot]] or f"potion {slot}"
