"""The real game's move-by-move log, as the runlogger mod writes it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from _sparring_native import slay

from envs.conformance import Difference, Verdict, first_difference
from envs.errors import SparringError
from envs.slay.content import LAST_ACT

Line = dict[str, Any]

#: Powers that the game shows and the engine keeps in a monster's rules instead.
UNLISTED_POWERS = ("Split", "Explosive", "Unawakened", "BackAttack")
BOSSES_PER_ACT = 3
PILES = {"hand": "hand", "draw_pile": "draw", "discard_pile": "discard"}


def check_log(lines: Iterator[Line]) -> Verdict:
    """A difference's `decision` is an index among the log's actions."""
    header = next(lines)
    if header["_type"] != "state:run" or header["class"] != "IRONCLAD":
        raise SparringError("a log must begin with the state:run line of an Ironclad's run")
    replay = _Replay(header)
    difference = next(filter(None, map(replay.follow, lines)), None)
    if difference is None and replay.decision is None:
        raise SparringError("the log ends before its first action")
    return Verdict(f"log {header['seed']}", difference)


class _Replay:
    def __init__(self, header: Line) -> None:
        self.run = slay.Run(
            slay.parse_seed(header["seed"]),
            header["ascension_level"],
            LAST_ACT,
            two_option_neow=header["is_mini_blessing"],
            keys_unlocked=header["unlocks"]["final_act"],
        )
        self.bosses_seen = sum(header["bosses_seen"].values())
        self.decision: int | None = None
        self.state: Line = {}

    def follow(self, line: Line) -> Difference | None:
        kind, _, name = line["_type"].partition(":")
        if kind == "action":
            self.decision = 0 if self.decision is None else self.decision + 1
            return self._act(name, line)
        if name == "act":
            return first_difference(*self._plans(line), self.decision)
        self.state = line
        if line["room_type"] == "TreasureRoomBoss":
            self._leave_until("boss_relic")
        expected = _logged_view(line)
        found = self._view()
        return first_difference(expected, {key: found.get(key) for key in expected}, self.decision)

    def _plans(self, line: Line) -> tuple[Line, Line]:
        self._leave_until("event", "map")
        plan = self.run.act_plan()
        rooms = []
        for node in line["map"]:
            exits = [child["x"] for child in node["children"] if child["y"] == node["y"] + 1]
            rooms.append([node["x"], node["y"], node["symbol"], exits])
        # A profile meets the bosses that it has not yet seen in a fixed order, whatever the seed.
        seeded = self.bosses_seen >= BOSSES_PER_ACT * line["act"]
        expected = {"map": rooms} | ({"boss": line["act_boss"]} if seeded else {})
        return expected, {key: plan[key] for key in expected}

    def _view(self) -> Line:
        run = self.run
        view = run.state()
        if run.screen == "combat":
            fight = run.fight_state()
            view |= fight
            view["exhaust"] = sorted(fight["exhaust"])
            view["monsters"] = [
                {key: monster[key] for key in ("id", "hp", "max_hp", "block", "powers", "damage")}
                for monster in fight["monsters"]
            ]
        view["relics"] = [relic for relic, _ in view["relics"]]
        offer = run.offer()
        if run.screen == "rewards":
            offer["gold"].sort()
            offer.pop("key", None)
        if run.screen == "shop":
            offer |= {key: list(filter(None, offer[key])) for key in ("cards", "relics", "potions")}
        return view | {run.screen: offer}

    def _leave_until(self, *screens: str) -> None:
        """The log has no line for walking away from a screen."""
        while self.run.screen not in screens and "leave" in self.run.legal():
            self.run.apply("leave")

    def _act(self, name: str, line: Line) -> Difference | None:
        if name == "select_map":
            self._leave_until("map")
        if name == "open_chest":
            self._leave_until("chest", "boss_relic")
        for action in self._actions(name, line):
            if action not in self.run.legal():
                return Difference(self.decision, "legal", action, self.run.legal())
            self.run.apply(action)
            if self.run.screen == "combat" and self.run.fight_outcome:
                self.run.finish_fight()
        return None

    def _actions(self, name: str, line: Line) -> Iterator[str]:
        run = self.run
        match name:
            case "select_dialog":
                # The engine has no pages that only say "Continue".
                options = self.state["screen_state"].get("options", [])
                if run.screen == "event" and len(options) == len(run.event_options()):
                    yield f"event {line['index']}"
            case "select_map":
                yield "boss" if "boss" in run.legal() else f"map {line['x']}"
            case "play_card":
                yield f"play {line['card_index']}{self._target(line)}"
            case "end_turn":
                yield "end"
            case "select_reward":
                yield self._reward(line)
            case "open_chest":
                yield from ["open"] * (run.screen != "boss_relic")
            case "select_boss_relic":
                yield f"relic {line['relic_index']}"
            case "buy":
                ware = "card" if "card" in line else "relic" if "relic" in line else "potion"
                wares = run.offer().get(f"{ware}s", [])
                unsold = [slot for slot, stock in enumerate(wares) if stock]
                yield f"buy_{ware} {unsold[line[f'{ware}_index']]}"
            case "rest":
                yield "rest"
            case "smith":
                yield "smith"
                yield f"pick {line['card_index']}"
            case _:
                raise SparringError(f"the log's action {name!r} is not one that can be followed")

    def _target(self, line: Line) -> str:
        if "target_index" not in line:
            return ""
        monsters = self.state["combat_state"]["monsters"][: line["target_index"]]
        return f" {sum(not monster.get('is_gone') for monster in monsters)}"

    def _reward(self, line: Line) -> str:
        if line["reward"] == "CARD":
            return f"card 0 {line['card_index']}"
        if line["reward"] == "STOLEN_GOLD":
            return f"gold {len(self.run.offer().get('gold', ())) - 1}"
        return {"GOLD": "gold 0", "RELIC": "relic 0", "POTION": "take_potion 0"}[line["reward"]]


def _cards(names: list[str]) -> list[str]:
    return [f"{name}1" if name.endswith("+") else name for name in names]


def _powers(creature: Line) -> dict[str, int]:
    powers = creature.get("powers", [])
    return {power["id"]: power["amount"] for power in powers if power["id"] not in UNLISTED_POWERS}


def _logged_view(line: Line) -> Line:
    """A logged state in the engine's terms."""
    view = {
        "floor": line["floor"],
        "hp": line["hp_current"],
        "max_hp": line["hp_max"],
        "gold": line["gold"],
        "deck": _cards(line["deck"]),
        "relics": [relic["id"] for relic in line["relics"]],
        "potions": line["potions"],
    }
    screen = line["screen_state"]
    if fight := line.get("combat_state"):
        view |= _logged_fight(fight)
    if "rewards" in screen:
        view["rewards"] = _logged_rewards(screen["rewards"])
    if "relics" in screen:
        del view["relics"]  # logged with the chosen one already among them
        view["boss_relic"] = {"relics": [relic["id"] for relic in screen["relics"]]}
    if (shop := line.get("shop")) and not screen:
        # The logger may write this state while the next purchase is half done.
        del view["potions"]
        view["shop"] = {
            "cards": [[*_cards([card["name"]]), card["price"]] for card in shop["cards"]],
            "relics": [[relic["id"], relic["price"]] for relic in shop["relics"]],
            "potions": [[potion["id"], potion["price"]] for potion in shop["potions"]],
            "remove": shop.get("purge_cost"),
        }
    return view


def _logged_fight(fight: Line) -> Line:
    player = fight["player"]
    return {
        **{ours: _cards(fight.get(logged, [])) for logged, ours in PILES.items()},
        "exhaust": sorted(_cards(fight.get("exhaust_pile", []))),
        "energy": player.get("energy", 0),
        "block": player.get("block", 0),
        "powers": _powers(player),
        "monsters": [
            {
                "id": monster["id"],
                "hp": monster["hp_current"],
                "max_hp": monster["hp_max"],
                "block": monster.get("block", 0),
                "powers": _powers(monster),
                # The game keeps showing the last attack's damage under other intents.
                "damage": monster["damage"] if monster["intent"].startswith("ATTACK") else 0,
            }
            for monster in fight["monsters"]
            if not monster.get("is_gone")
        ],
    }


def _logged_rewards(rewards: list[Line]) -> Line:
    def each(key: str) -> list[Any]:
        return [reward[key] for reward in rewards if key in reward]

    return {
        "gold": sorted(each("gold")),
        "cards": [_cards(cards) for cards in each("cards")],
        "relics": [relic["id"] for relic in each("relic")],
        "potions": each("potion"),
    }
