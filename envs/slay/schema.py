"""The layout of slay/Combat-v2's observation and actions, read from the engine's own tables.

Every character has the same actions, and an observation of its own size: `schema_for(character)`
describes it. This module's `FIELDS`, `NAMES`, `LAYOUT` and so on are the Ironclad's.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from _sparring_native.slay import env as native

from envs.errors import SparringError
from envs.slay.content import CHARACTERS, IRONCLAD
from envs.slay.options import read_character
from envs.spec import Spec, Variants

FEATURE = np.dtype(np.int16)
HAND_SLOTS, MONSTER_SLOTS, POTION_SLOTS, CANDIDATE_SLOTS = native.capacities
FIRST_POTION, FIRST_DISCARD, END_TURN, FIRST_PICK, SKIP, FIRST_SUBSET, ACTIONS = native.actions
ORB_SLOTS, NIGHTMARE_SLOTS = native.whole_capacities
PILES = ("draw_pile", "discard_pile", "exhaust_pile")


class Field(NamedTuple):
    name: str
    #: The size to divide by for a network's input, or 0 for an index into `NAMES[name]`.
    typical: int
    meaning: str


def record(fields: list[Field], *more: tuple) -> np.dtype:
    return np.dtype([*((field.name, FEATURE) for field in fields), *more])


def feature_indices(layout: np.dtype) -> Any:
    return np.arange(layout.itemsize // FEATURE.itemsize, dtype=FEATURE).view(layout)[0]


class Layout:
    """One character's observation, in either env."""

    ACTIONS: int

    def __init__(self, character: str, fields: dict[str, Any], names: dict[str, Any]) -> None:
        self.character = character
        #: The fields of each kind of record.
        self.FIELDS = {kind: [Field(*row) for row in rows] for kind, rows in fields.items()}
        #: What each index stands for, by the name of its field or block.
        self.NAMES: dict[str, tuple[str, ...]] = {key: tuple(names[key]) for key in names}
        #: For each row of a block that counts cards: its card's index. Row 0 counts all others.
        self.COUNTED_CARDS = tuple(native.counted_cards(character))
        #: `observation.view(LAYOUT)[..., 0]["hand"]["cost"]` reads a field by name, with no copy.
        self.LAYOUT = np.dtype(self.blocks())
        self.FEATURES = self.LAYOUT.itemsize // FEATURE.itemsize
        #: Each feature's own index, by name: `INDEX["fight"]["hp"]`.
        self.INDEX = feature_indices(self.LAYOUT)

    def blocks(self) -> list[tuple]:
        raise NotImplementedError

    def block(self, name: str) -> slice:
        return block(name, self.LAYOUT)


class Schema(Layout):
    ACTIONS = ACTIONS

    def __init__(self, character: str) -> None:
        super().__init__(character, native.fields(character), native.names(character))
        self.TARGETED_POTIONS = tuple(native.targeted_potions(character))

    def blocks(self) -> list[tuple]:
        fields, names = self.FIELDS, self.NAMES
        monster = record(fields["monster"], ("powers", FEATURE, len(names["monster_power"])))
        card = record(fields["card"], ("aims", record(fields["aim"]), MONSTER_SLOTS))
        orbs = [("orbs", record(fields["orb"]), ORB_SLOTS)] if "orb" in fields else []
        known = [("known_cards", FEATURE, HAND_SLOTS), ("nightmares", FEATURE, NIGHTMARE_SLOTS)]
        return [
            ("fight", record(fields["fight"])),
            ("draw_summary", record(fields["pile"])),
            ("discard_summary", record(fields["pile"])),
            ("powers", FEATURE, len(names["power"])),
            ("potions", FEATURE, POTION_SLOTS),
            ("relics", FEATURE, len(names["relic"])),
            *orbs,
            ("monsters", monster, MONSTER_SLOTS),
            ("hand", card, HAND_SLOTS),
            ("candidates", record(fields["candidate"]), CANDIDATE_SLOTS),
            *(known if orbs else []),
            *((pile, FEATURE, (len(self.COUNTED_CARDS), 2)) for pile in PILES),
        ]


AnyLayout = TypeVar("AnyLayout", bound=Layout)


def sized(features: int, layout_for: Callable[[str], AnyLayout]) -> AnyLayout | None:
    """The layout that has so many features. No two characters' have the same number."""
    layouts = map(layout_for, CHARACTERS)
    return next((layout for layout in layouts if features == layout.FEATURES), None)


def layout_of(spec: Spec, layout_for: Callable[[str], AnyLayout]) -> AnyLayout:
    if len(spec.shape) == 1 and (layout := sized(spec.shape[0], layout_for)):
        return layout
    raise SparringError(f"No Slay the Spire env has {spec.describe()}. Use one of its own.")


def characters(layout_for: Callable[[str], Layout]) -> Variants:
    sizes = {character: layout_for(character).FEATURES for character in CHARACTERS}
    return Variants("character", sizes, read_character)


_schema_for = cache(Schema)


def schema_for(character: str) -> Schema:
    return _schema_for(read_character(character))


def schema_of(spec: Spec) -> Schema:
    return layout_of(spec, _schema_for)


VARIANTS = characters(schema_for)
_IRONCLAD = schema_for(IRONCLAD)
FIELDS, NAMES, TARGETED_POTIONS = _IRONCLAD.FIELDS, _IRONCLAD.NAMES, _IRONCLAD.TARGETED_POTIONS
LAYOUT, FEATURES, INDEX = _IRONCLAD.LAYOUT, _IRONCLAD.FEATURES, _IRONCLAD.INDEX
MONSTER, CARD = LAYOUT["monsters"].base, LAYOUT["hand"].base


def block(name: str, layout: np.dtype = LAYOUT) -> slice:
    """Where one of a layout's blocks lies among the features."""
    assert layout.fields is not None
    kind, offset = layout.fields[name][:2]
    return slice(offset // FEATURE.itemsize, (offset + kind.itemsize) // FEATURE.itemsize)
