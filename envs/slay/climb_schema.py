"""The layout of slay/Climb-v0's observation: a header, and then a fight or a choice.

Those are laid out as the Watcher's are in the other two envs, since hers have room for every
character. The rows that count cards are each character's own `COUNTED_CARDS`.
"""

from __future__ import annotations

from _sparring_native.slay import macro as native

from envs.slay import run_schema, schema
from envs.slay.content import CHARACTERS

FIGHT, CHOICE = schema.schema_for(CHARACTERS[-1]), run_schema.schema_for(CHARACTERS[-1])
HEADER = [schema.Field(*row) for row in native.header_fields()]
#: Each field's own index, by name.
INDEX = {field.name: at for at, field in enumerate(HEADER)}
STAGES: tuple[str, ...] = tuple(native.stages)
BETWEEN_FIGHTS, IN_FIGHT, FIGHT_END = range(len(STAGES))
#: Where a fight and a choice lie among the features.
FIGHT_BLOCK = slice(len(HEADER), len(HEADER) + FIGHT.FEATURES)
CHOICE_BLOCK = slice(len(HEADER), len(HEADER) + CHOICE.FEATURES)
FEATURES, ACTIONS = max(FIGHT_BLOCK.stop, CHOICE_BLOCK.stop), schema.ACTIONS
NAMES = {"stage": STAGES, "character": CHARACTERS}
