"""What a person who plays Civ in the terminal is shown beside the map."""

from __future__ import annotations

from collections.abc import Sequence

from envs.batch import Batch
from envs.game import Play

LEGEND = """A tile is its terrain, the unit on it, and the seat that owns the unit or city.
~ water  ^ mountain  . grass  , plains  & forest  n hills  " wheat  % ore  * crystal  ? fog
@ capital  # city  p settler  w warrior  s swordsman  r rider  k knight
a archer  c catapult  d druid  m mage"""

PAGES = {"map": lambda batch, seat: batch.render(0), "legend": lambda batch, seat: LEGEND}


def _question(batch: Batch, seat: int, chosen: Sequence[int]) -> str:
    """The prompt after a piece has been chosen, or after its order has."""
    last = batch.choice_name(0, seat, chosen)
    return f"The order for {last}:" if len(chosen) == 1 else f"Where to {last}:"


PLAY = Play(pages=PAGES, question=_question)
