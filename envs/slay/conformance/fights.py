"""The reference traces of single fights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from _sparring_native import slay

from envs.conformance import Difference, Verdict, first_difference
from envs.slay.content import table

Record = dict[str, Any]

#: The simulator cuts a fight's last step short, so only these are settled by then.
LAST_STEP_FIELDS = ("hp", "max_hp", "gold")
PILES = ("hand", "draw", "discard", "exhaust")
#: `move` is each engine's own label, and the traces have no `intent`.
UNCOMPARED_OF_MONSTERS = ("move", "intent")
#: The traces' `rng` leaves out draws that change nothing, and they lack the others.
UNCOMPARED = ("rng", "retained", "known_top")
#: The traces never list it.
UNLISTED_POWER = "Berserk"
WITHER = ("WRITHING_MASS_WITHER", "Wither")


def check_fight(record: Record) -> Verdict:
    """Replays one fight, up to its first difference. One with no `outcome` was cut short."""
    differences = _replay(slay.Combat(record["setup"]), record)
    return Verdict(f"fight {record['id']}", next(filter(None, differences), None))


def state_difference(
    expected: Record, found: Record, outcome: str | None, decision: int | None, field: str = ""
) -> Difference | None:
    """Compares what a trace settles of a combat state. `outcome` is the engine's, if it has one."""
    if outcome:
        expected, found = (
            {key: state[key] for key in LAST_STEP_FIELDS} for state in (expected, found)
        )
    else:
        expected, found = _compared(expected), _compared(found)
    return first_difference(expected, found, decision, field)


def legal_difference(
    expected: list[str], found: list[str], decision: int, field: str
) -> Difference | None:
    # The traces never list the skip of a potion's offer.
    found = [move for move in found if move != "skip" or move in expected]
    return first_difference(sorted(expected), sorted(found), decision, field)


def plain_cards(cards: list[str]) -> list[str]:
    """Drops the `+1` that the traces may give a curse or a status with no upgraded form."""
    return [_plain_card(card) if "+" in card else card for card in cards]


def _plain_card(card: str) -> str:
    game_id = card.partition("+")[0]
    kind = table("cards").get(game_id, {}).get("type")
    return game_id if kind in ("Status", "Curse") and game_id != "Burn" else card


def _compared(state: Record) -> Record:
    view = state | {pile: plain_cards(state[pile]) for pile in PILES}
    view["exhaust"].sort()
    view["powers"] = _without(state["powers"], UNLISTED_POWER)
    view["monsters"] = [_compared_monster(monster) for monster in state["monsters"]]
    return _without(view, *UNCOMPARED)


def _compared_monster(monster: Record) -> Record:
    # The traces leave Wither's damage out of the intent. It is checked when it lands.
    unshown = ("damage", "hits") if monster["move"] in WITHER else ()
    return _without(monster, *UNCOMPARED_OF_MONSTERS, *unshown)


def _without(record: Record, *keys: str) -> Record:
    return {key: value for key, value in record.items() if key not in keys}


def _replay(fight: slay.Combat, record: Record) -> Iterator[Difference | None]:
    yield state_difference(record["start"], fight.state(), fight.outcome, None)
    for index, step in enumerate(record["steps"]):
        yield legal_difference(step["legal"], fight.legal(), index, "legal")
        if not fight.is_legal(step["action"]):
            yield Difference(index, "action", step["action"], "not legal")
        fight.apply(step["action"])
        yield state_difference(step["state"], fight.state(), fight.outcome, index)
    last = len(record["steps"]) - 1 if record["steps"] else None
    if "outcome" in record:
        yield first_difference(record["outcome"], fight.outcome, last, "outcome")
    if "after" in record:
        after = fight.after()
        found = {key: after[key] for key in record["after"]}
        yield first_difference(record["after"], found, last, "after")
