"""The layout of slay/Run-v4's observation, read from the engine's own tables."""

from __future__ import annotations

from functools import cache

from _sparring_native.slay import macro as native

from envs.slay.content import IRONCLAD
from envs.slay.options import read_character
from envs.slay.schema import FEATURE, Layout, characters, layout_of, record
from envs.spec import Spec

ACTIONS: int = native.candidate_slots


class RunSchema(Layout):
    ACTIONS = ACTIONS

    def __init__(self, character: str) -> None:
        super().__init__(character, native.fields(), native.names(character))

    def blocks(self) -> list[tuple]:
        fields, names = self.FIELDS, self.NAMES
        path = [
            ("routes", FEATURE, (len(names["route"]), len(names["room"]))),
            ("nearest", FEATURE, len(names["room"])),
            ("burning", FEATURE),
            ("flies", FEATURE),
        ]
        return [
            ("run", record(fields["run"])),
            ("deck", FEATURE, (len(self.COUNTED_CARDS), 2)),
            ("relics", FEATURE, len(names["relic"])),
            ("potions", FEATURE, len(names["potion"])),
            ("paths", path, 1 + native.columns),
            ("candidates", record(fields["candidate"]), ACTIONS),
        ]


_schema_for = cache(RunSchema)


def schema_for(character: str) -> RunSchema:
    return _schema_for(read_character(character))


def schema_of(spec: Spec) -> RunSchema:
    return layout_of(spec, _schema_for)


VARIANTS = characters(schema_for)
_IRONCLAD = schema_for(IRONCLAD)
FIELDS, NAMES = _IRONCLAD.FIELDS, _IRONCLAD.NAMES
LAYOUT, FEATURES, INDEX = _IRONCLAD.LAYOUT, _IRONCLAD.FEATURES, _IRONCLAD.INDEX
PATH = LAYOUT["paths"].base
