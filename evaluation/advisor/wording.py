"""The advisor's words for moves, places and figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from _sparring_native import slay

from envs.slay.content import LAST_ACT, card_name, name_of, table
from envs.slay.positions import Position
from envs.slay.screens import ROOMS

#: By selection: what is done to the cards that are picked. Any other takes them into the hand.
PICKS = {
    "ARMAMENTS": "upgrade {}",
    "CODEX": "shuffle {} in",
    "DISCARD": "discard {}",
    "DUAL_WIELD": "copy {}",
    "EXHAUST_MANY": "exhaust {}",
    "EXHAUST_ONE": "exhaust {}",
    "FORETHOUGHT": "put {} under the draw pile",
    "GAMBLE": "discard {}",
    "HEADBUTT": "put {} on the draw pile",
    "NIGHTMARE": "copy {}",
    "OMNISCIENCE": "choose {}",
    "RECYCLE": "exhaust {}",
    "RETAIN": "retain {}",
    "SCRY": "scry away {}",
    "SETUP": "put {} on the draw pile",
    "STANCE": "choose {}",
    "WARCRY": "put {} on the draw pile",
    "WISH": "choose {}",
}
#: By what a line's last step does, if the turn goes on after it.
SEQUELS = {
    "draws": "then see what is drawn",
    "offers": "then see what is offered",
    "gambles": "then see what happens",
}
SIDES = {1: ["Ahead"], 2: ["Left", "Right"], 3: ["Left", "Middle", "Right"]}
MAX_NAMED, ROWS_NAMED = 3, 3
#: Steps that come round this often are named once, with a count.
FEWEST_REPEATS, LONGEST_LOOP = 4, 8


class Step(NamedTuple):
    """A move in a fight, as the engine describes it."""

    verb: str
    #: Of its cards, or its potion.
    ids: tuple[str, ...]
    #: A monster's slot, or -1.
    target: int
    task: str
    #: Only if the hand has the same card at another cost.
    cost: int | None


def read_steps(views: Iterable[tuple]) -> tuple[Step, ...]:
    return tuple(Step(verb, tuple(ids), *rest) for verb, ids, *rest in views)


def target_names(monsters: Sequence[tuple[int, str]]) -> dict[int, str]:
    """By slot. A lone monster needs no name, and namesakes are counted from the left."""
    names = [name_of("monsters", monster) for _, monster in monsters]
    counts = Counter(names)
    return {
        slot: f" on {name}" + f" (monster {number})" * (counts[name] > 1)
        for number, ((slot, _), name) in enumerate(zip(monsters, names, strict=True), 1)
        if len(monsters) > 1
    }


def step_words(step: Step, targets: dict[int, str]) -> str:
    target = targets.get(step.target, "")
    match step.verb:
        case "play":
            cost = "" if step.cost is None else f" (cost {step.cost})"
            return card_name(step.ids[0]) + cost + target
        case "potion":
            return f"use {name_of('potions', step.ids[0])}{target}"
        case "discard_potion":
            return f"throw away {name_of('potions', step.ids[0])}"
        case "end":
            return "end the turn"
    return PICKS.get(step.task, "take {}").format(and_list(map(card_name, step.ids)) or "nothing")


def is_attack(step: Step) -> bool:
    return bool(table("cards")[step.ids[0].partition("+")[0]]["type"] == "Attack")


def line_words(steps: Sequence[str]) -> str:
    parts, at = [], 0
    while at < len(steps):
        loops = (steps[at : at + size] for size in range(1, LONGEST_LOOP + 1))
        loop = next(
            (each for each in loops if _repeats(each, steps[at:]) >= FEWEST_REPEATS), steps[at:][:1]
        )
        count = _repeats(loop, steps[at:])
        count = count if count >= FEWEST_REPEATS else 1
        words = ", ".join(loop)
        parts.append((f"({words})" if len(loop) > 1 else words) + f" x{count}" * (count > 1))
        at += count * len(loop)
    return ", ".join(parts)


def _repeats(loop: Sequence[str], steps: Sequence[str]) -> int:
    count = 0
    while steps[count * len(loop) :][: len(loop)] == loop:
        count += 1
    return count


def path_words(run: slay.Run, action: str) -> str:
    """The game shows no columns, so a room is told by its place and by what lies beyond it."""
    ways = [each for each in run.legal() if each.startswith("map")]
    plan, columns = run.act_plan(), {int(action.split()[1])}
    burning = [*(plan["burning_elite"] or {}).values()][:2]
    rows = []
    for y in range(run.position[1] + 1, run.position[1] + 1 + ROWS_NAMED):
        rooms = [room for room in plan["map"] if room[1] == y and room[0] in columns]
        kinds = ("burning " * (room[:2] == burning) + ROOMS[room[2]] for room in rooms)
        rows.append(" or ".join(dict.fromkeys(kinds)))
        columns = {x for room in rooms for x in room[3]}
    sides = SIDES.get(len(ways)) or [f"Number {at} from the left" for at in range(1, len(ways) + 1)]
    return f"{sides[ways.index(action)]}: {', then '.join(filter(None, rows))}"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def and_list(words: Iterable[str]) -> str:
    *others, last = [*words] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def verdict(best: str, tied: Sequence[str]) -> str:
    if not tied:
        return f"Best: {best}."
    named = [f'"{each}"' for each in tied[:MAX_NAMED]]
    if more := len(tied[MAX_NAMED:]):
        named.append(f"{more} more")
    return f"Best: {best}. It cannot be told apart from {and_list(named)}."


def place(position: Position) -> str:
    hero = position.character.title()
    return f"{hero}, Ascension {position.ascension}, floor {position.floor}"


def goal(position: Position) -> str:
    final = position.final_act
    return "killing the Heart" if final == LAST_ACT else f"beating Act {final}'s boss"


def chance_note(position: Position) -> str:
    return (
        f"A win of the run means {goal(position)}, with Sparring's search agent playing on. "
        "Brackets hold 95% intervals."
    )
