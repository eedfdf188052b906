"""A fight as readable text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from envs.slay.content import card_name, name_of

COSTS = {-1: "X", -2: "unplayable"}
TASKS = {
    "ARMAMENTS": "a card to upgrade",
    "CODEX": "a card to shuffle into the draw pile",
    "DUAL_WIELD": "a card to copy",
    "EXHAUST_ONE": "a card to exhaust",
    "EXHAUST_MANY": "cards to exhaust",
    "FORETHOUGHT": "a card to put under the draw pile",
    "FORETHOUGHT_MANY": "cards to put under the draw pile",
    "GAMBLE": "cards to discard and draw anew",
    "HEADBUTT": "a card to put on the draw pile",
    "WARCRY": "a card to put on the draw pile",
    "DISCARD": "what to discard",
    "RETAIN": "cards to keep for the next turn",
    "SETUP": "a card to put on the draw pile, for free",
    "NIGHTMARE": "a card to get copies of next turn",
    "RECYCLE": "a card to exhaust for its cost in energy",
    "OMNISCIENCE": "a card to play twice",
    "SCRY": "cards to discard from the top of the draw pile",
    "WISH": "a wish",
    "STANCE": "a stance",
}


def fight_text(state: Mapping[str, Any], intents: bool = True) -> str:
    """What a player sees of a combat state. Pass `intents=False` under Runic Dome."""
    lines = [
        f"Turn {state['turn']}",
        f"You: {_body(state)}, {state['energy']} energy{_powers(state['powers'])}",
    ]
    if "stance" in state:
        lines.append(f"Stance: {state['stance']}")
    if "orbs" in state:
        lines.append(f"Orbs, next to evoke first: {listed(orb_names(state))}")
    for number, monster in enumerate(state["monsters"], 1):
        name = name_of("monsters", monster["id"])
        label = "" if monster.get("half_dead") else "intent: "
        intent = f", {label}{intent_text(monster)}" if intents else ""
        lines.append(
            f"Monster {number}: {name}, {_body(monster)}{intent}{_powers(monster['powers'])}"
        )
    retained = state.get("retained", ())
    hand = (
        f"{card_name(card)} ({COSTS.get(cost, cost)}{', retained' * (at in retained)})"
        for at, (card, cost) in enumerate(zip(state["hand"], state["costs"], strict=True))
    )
    lines.append(f"Hand: {listed(hand)}")
    for pile in ("draw", "discard", "exhaust"):
        lines.append(f"{pile.title()} pile ({len(state[pile])}): {cards_text(state[pile])}")
    if known := state.get("known_top"):
        lines.append(
            f"Next to be drawn: {listed(map(card_name, state['draw'][: -known - 1 : -1]))}"
        )
    lines.append(f"Potions: {potions_text(state['potions'])}")
    for turns, damage in enumerate(state.get("bombs", ()), 1):
        if damage:
            lines.append(f"The Bomb: {damage} damage in {turns} turn{'s' * (turns > 1)}")
    if select := state.get("select"):
        offer = f": {listed(map(card_name, select['offer']))}" if select.get("offer") else ""
        lines.append(task_text(select["task"]) + offer)
    return "\n".join(lines)


def task_text(task: str) -> str:
    return f"Choose {TASKS.get(task, 'a card for your hand')}"


def listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"


def cards_text(cards: Iterable[str]) -> str:
    return listed(counted_cards(cards))


def counted_cards(cards: Iterable[str]) -> list[str]:
    """Counted and in alphabetical order, so that it tells nothing of a pile's order."""
    counts = sorted(Counter(map(card_name, cards)).items())
    return [name if count == 1 else f"{name} x{count}" for name, count in counts]


def potions_text(potions: Iterable[str | None]) -> str:
    return listed(name_of("potions", potion) if potion else "empty" for potion in potions)


def _body(creature: Mapping[str, Any]) -> str:
    block = f", {creature['block']} block" if creature["block"] else ""
    return f"{creature['hp']}/{creature['max_hp']} HP{block}"


def _powers(powers: Mapping[str, int]) -> str:
    return f" [{listed(power_names(powers))}]" if powers else ""


def power_names(powers: Mapping[str, int]) -> list[str]:
    return sorted(f"{name_of('powers', power)} {amount}" for power, amount in powers.items())


def orb_names(state: Mapping[str, Any]) -> list[str]:
    """One for each slot, the next to evoke first."""
    held = state.get("orbs", ())
    orbs = [f"{kind} ({passive} a turn, {evoke} evoked)" for kind, passive, evoke in held]
    return orbs + ["empty"] * (state.get("orb_slots", 0) - len(orbs))


def intent_text(monster: Mapping[str, Any]) -> str:
    if monster.get("half_dead"):
        return "down, but will rise"
    # The traces' own states give no intent, only damage.
    intent = monster.get("intent", "attack" if monster["hits"] else "no attack").lower()
    hits = f" x {monster['hits']}" if monster["hits"] > 1 else ""
    return intent + (f" ({monster['damage']}{hits})" if monster["hits"] else "")
