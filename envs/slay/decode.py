"""An observation or an action, in names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from envs.checks import cast_exactly
from envs.errors import SparringError, whole_number
from envs.slay import run_schema, schema
from envs.slay.content import CHARACTERS, OTHER_CARD, printed
from envs.slay.schema import Layout

STANCES = ("calm", "wrath", "divinity")
TELLING_FIELDS = ("cost", "damage", "extra_damage", "hits", "block")


def decode_observation(observation: np.ndarray) -> dict[str, Any]:
    """Any character's fight as plain dicts and lists, without empty slots and absent powers."""
    seen, layout = _read_observation(observation, schema.schema_for, "slay/Combat-v2")
    names = layout.NAMES
    monsters = [
        {"slot": slot}
        | _fields("monster", monster, layout)
        | {"powers": _amounts(names["monster_power"], monster["powers"])}
        for slot, monster in enumerate(seen["monsters"])
        if monster["monster"]
    ]
    slots = [monster["slot"] for monster in monsters]
    hand = [
        _card_fields("card", card, layout)
        | {"aims": {at: _fields("aim", card["aims"][at], layout) for at in slots}}
        for card in seen["hand"][: seen["fight"]["hand_size"]]
    ]
    held = _amounts(names["relic"], seen["relics"])
    potions = seen["potions"][: seen["fight"]["potion_slots"]]
    candidates = seen["candidates"][seen["candidates"]["copies"] > 0]
    summaries = ("draw_summary", "discard_summary")
    return {
        **_fields("fight", seen["fight"], layout),
        "powers": _amounts(names["power"], seen["powers"]),
        "potions": [names["potion"][potion] or None for potion in potions],
        "relics": {relic: value - 1 for relic, value in held.items()},
        "monsters": monsters,
        "hand": hand,
        "candidates": [_card_fields("candidate", card, layout) for card in candidates],
        **{name: _fields("pile", seen[name], layout) for name in summaries},
        **{pile: _card_counts(seen[pile], layout) for pile in schema.PILES},
        **(_beyond_the_ironclad(seen, layout) if "orb" in layout.FIELDS else {}),
    }


def whole_observation(fight: Any, act: int, floor: int) -> np.ndarray:
    """All that a player sees of the engine's fight. Any layout but the Ironclad's has room."""
    return np.frombuffer(fight.observation(act, floor, CHARACTERS[-1]), schema.FEATURE)


def _beyond_the_ironclad(seen: Any, layout: Layout) -> dict[str, Any]:
    orbs = (_fields("orb", orb, layout) for orb in seen["orbs"])
    return {
        "stance": next((name for name in STANCES if seen["fight"][name]), "neutral").title(),
        "orbs": [
            {"orb": kind.title(), "charge": amount if kind == "dark" else 0}
            for orb in orbs
            for kind, amount in orb.items()
            if amount
        ],
        **{
            block: [layout.NAMES["card"][card] for card in seen[block] if card]
            for block in ("known_cards", "nightmares")
        },
    }


def decode_action(action: int, observation: np.ndarray | None = None) -> str:
    """What an action does: "play card 2 on monster 0", or with an observation, "play Bash on ...".

    Slots count from 0. Copies of a card have one name, unless they differ in their numbers.
    """
    action = whole_number("The action", action, 0, schema.ACTIONS - 1)
    features = np.zeros(schema.FEATURES, int) if observation is None else observation
    seen, layout = _read_observation(features, schema.schema_for, "slay/Combat-v2")
    names, held = layout.NAMES, seen["fight"]["hand_size"]
    index, slot = divmod(action, schema.MONSTER_SLOTS)
    monster = names["monster"][seen["monsters"][slot]["monster"]]
    target = f" on {monster} ({slot})" if monster else f" on monster {slot}"
    if action < schema.FIRST_POTION:
        card = seen["hand"][index]
        aimed = card["targeted"] or slot or index >= held
        return f"play {_card(seen['hand'][:held], index, names)}{target if aimed else ''}"
    if action < schema.FIRST_DISCARD:
        index -= schema.HAND_SLOTS
        potion = seen["potions"][index]
        aimed = potion in layout.TARGETED_POTIONS or slot or not potion
        return f"use {_potion(seen, names, index)}{target if aimed else ''}"
    if action < schema.END_TURN:
        return f"discard {_potion(seen, names, action - schema.FIRST_DISCARD)}"
    if action == schema.END_TURN:
        return "end turn"
    if action == schema.SKIP and not seen["candidates"][-1]["copies"]:
        return "skip"
    offered = seen["candidates"][: np.count_nonzero(seen["candidates"]["copies"])]
    if action < schema.FIRST_SUBSET:
        return f"pick {_card(offered, action - schema.FIRST_PICK, names, 'candidate')}"
    # A scry lists its cards as candidates. Any other subset is of the hand.
    cards = sorted(
        _card(offered if len(offered) else seen["hand"][:held], at, names)
        for at in range(schema.HAND_SLOTS)
        if (action - schema.FIRST_SUBSET) >> at & 1
    )
    return f"pick {', '.join(cards) or 'nothing'}"


def decode_run_observation(observation: np.ndarray) -> dict[str, Any]:
    """The run as plain dicts and lists. `candidates[a]` is action `a`, less its empty fields."""
    seen, layout = _read_observation(observation, run_schema.schema_for, "slay/Run-v4")
    names = layout.NAMES
    candidates = []
    for record in seen["candidates"][seen["candidates"]["kind"] > 0]:
        fields = _fields("candidate", record, layout)
        path = {"path": _path(seen["paths"][record["column"]])} if record["column"] else {}
        candidates.append({name: value for name, value in fields.items() if value} | path)
    return {
        **_fields("run", seen["run"], layout),
        "deck": _card_counts(seen["deck"], layout),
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


def _read_observation(
    observation: np.ndarray, layout_for: Callable[[str], schema.AnyLayout], env_id: str
) -> tuple[Any, schema.AnyLayout]:
    features = np.ascontiguousarray(observation)
    layout = schema.sized(features.size, layout_for)
    if layout is None or features.ndim != 1 or features.dtype.kind not in "iuf":
        sizes = (f"{layout_for(each).FEATURES} numbers for {each}" for each in CHARACTERS)
        raise SparringError(
            f"This has shape {features.shape} and type {features.dtype}. Pass one observation of "
            f"{env_id}, which is {', '.join(sizes)}."
        )
    return cast_exactly("The observation", features, schema.FEATURE).view(layout.LAYOUT)[0], layout


def _fields(kind: str, record: Any, layout: Layout) -> dict[str, Any]:
    """A record's numbers by field. Each index is given as the name that it stands for."""
    names = layout.NAMES
    return {
        name: names[name][record[name]] if not typical and name in names else int(record[name])
        for name, typical, _ in layout.FIELDS[kind]
    }


def _card_fields(kind: str, record: Any, layout: Layout) -> dict[str, Any]:
    fields = _fields(kind, record, layout)
    return fields | {"card": fields["card"] or OTHER_CARD}


def _amounts(names: tuple[str, ...], held: np.ndarray) -> dict[str, int]:
    return {names[index]: int(held[index]) for index in np.flatnonzero(held)}


def _card_counts(counts: np.ndarray, layout: Layout) -> dict[str, int]:
    names = [layout.NAMES["card"][card] or OTHER_CARD for card in layout.COUNTED_CARDS]
    return {
        printed(names[row], upgraded): int(counts[row, upgraded])
        for row, upgraded in np.argwhere(counts)
    }


def _card(records: Any, at: int, names: Any, unknown: str = "card") -> str:
    """With the numbers that tell it from its copies among `records`."""
    if at >= len(records):
        return f"{unknown} {at}"
    card = records[at]
    name = printed(names["card"][card["card"]] or OTHER_CARD, card["upgrades"])
    copies = records[(records["card"] == card["card"]) & (records["upgrades"] == card["upgrades"])]
    numbers = [
        f"{field.replace('_', ' ')} {card[field]}"
        for field in (TELLING_FIELDS if len(copies) > 1 else ())
        if field in records.dtype.names and len(set(copies[field].tolist())) > 1
    ]
    return f"{name} ({', '.join(numbers)})" if numbers else name


def _potion(seen: Any, names: Any, slot: int) -> str:
    return names["potion"][seen["potions"][slot]] or f"potion {slot}"
