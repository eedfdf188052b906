"""The advisor's page, which shows any advice or review: as one file, or live beside the game."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from envs.slay import text
from envs.slay.content import card_name, name_of, table
from evaluation.advisor.advice import RARE_WINS, Advice
from evaluation.outputs import check_replaceable, write_file
from evaluation.pages import page

if TYPE_CHECKING:
    from envs.slay.positions import Position
    from evaluation.advisor.review.result import Review

FOLDER = Path(__file__).with_name("page")
VIEWER = [FOLDER / name for name in ("page.html", "page.css", "position.js", "advice.js")]
#: In page.html. It tells an earlier page of advice from a file that must not be replaced.
MARK = b'<main id="advisor">'
Json = dict[str, Any]


def advice_page(result: Advice | Review) -> str:
    data: Json
    if isinstance(result, Advice):
        data = {"advice": advice_data(result), "position": position_data(result.position)}
    else:
        data = {"review": _review_data(result)}
    return page(result.title, [*VIEWER, FOLDER / "review.js", FOLDER / "file.js"], data)


def live_page() -> str:
    """It asks its server for `news`, as `evaluation.companion.board.Board` gives it."""
    return page("Sparring's advice", [*VIEWER, FOLDER / "live.js"], is_live=True)


def check_page_path(path: Path) -> None:
    check_replaceable(path, "page of advice", lambda start: MARK in start)


def write_page(result: Advice | Review, path: Path) -> None:
    check_page_path(path)
    write_file(path, advice_page(result).encode())


def advice_data(advice: Advice) -> Json:
    losses = [fight.hp_losses for fight in advice.fights] if advice.kind == "fight" else []
    data: Json = advice.as_dict() | {"hp_losses": losses[0] if losses else ()}
    for fight in [fight for holder in (data, *data["choices"]) for fight in holder["fights"]]:
        if fight["win_rate"] >= RARE_WINS:
            fight["damage"] = None
    return data


def position_data(position: Position) -> Json:
    """What the player sees, in the game's words. No pile is in its order."""
    run = position.run
    hero = run.state()
    fight = run.fight_state() if position.kind == "fight" else {}
    relics = [relic for relic, _ in hero["relics"]]
    now = hero | fight
    return {
        **{key: getattr(position, key) for key in ("character", "ascension", "floor")},
        **{key: now[key] for key in ("hp", "max_hp", "gold")},
        "deck": _pile(hero["deck"]),
        "relics": [name_of("relics", relic) for relic in relics],
        "potions": [name_of("potions", potion) for potion in now["potions"] if potion],
        "fight": _fight_data(fight, "Runic Dome" not in relics) if fight else None,
    }


def _pile(cards: list[str]) -> Json:
    return {"size": len(cards), "cards": text.counted_cards(cards)}


def _creature(state: Json) -> Json:
    body = {key: state[key] for key in ("hp", "max_hp", "block")}
    return body | {"powers": text.power_names(state["powers"])}


def _fight_data(fight: Json, sees_intents: bool) -> Json:
    hand = [
        {"name": card_name(card), "cost": cost, "type": _type_of(card)}
        for card, cost in zip(fight["hand"], fight["costs"], strict=True)
    ]
    monsters = [
        _creature(monster)
        | {"name": name_of("monsters", monster["id"])}
        | ({"intent": text.intent_text(monster), "hits": monster["hits"]} if sees_intents else {})
        for monster in fight["monsters"]
    ]
    return {
        "player": _creature(fight),
        "energy": fight["energy"],
        "stance": fight.get("stance"),
        "orbs": text.orb_names(fight),
        "hand": hand,
        "monsters": monsters,
        "piles": {name: _pile(fight[name]) for name in ("draw", "discard", "exhaust")},
    }


def _type_of(card: str) -> str:
    return str(table("cards").get(card.partition("+")[0], {}).get("type", "")).lower()


def _review_data(review: Review) -> Json:
    picked = {"costliest_choices": review.costliest_choices, "costly_fights": review.costly_fights}
    return review.as_dict() | picked | {"goal": review.goal}
