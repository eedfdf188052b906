"""A fight, and the screens that pause it."""

from __future__ import annotations

from typing import Any

from _sparring_native import slay_live

from evaluation.live.server import listing
from evaluation.live.server.listing import Json, Screen
from evaluation.live.server.protocol import AIMED_POTIONS, TENTH_CARD
from evaluation.live.server.roster import Roster, power
from evaluation.live.server.stage import Script, Stage

#: The game's action behind each of the engine's selections, and the screen that it opens.
ACTIONS = {
    "armaments": ("ArmamentsAction", "HAND_SELECT"),
    "dual_wield": ("DualWieldAction", "HAND_SELECT"),
    "exhaust_one": ("ExhaustAction", "HAND_SELECT"),
    "exhaust_many": ("ExhaustAction", "HAND_SELECT"),
    "forethought": ("ForethoughtAction", "HAND_SELECT"),
    "forethought_many": ("ForethoughtAction", "HAND_SELECT"),
    "gamble": ("GamblingChipAction", "HAND_SELECT"),
    "warcry": ("PutOnDeckAction", "HAND_SELECT"),
    "codex": ("CodexAction", "CARD_REWARD"),
    "discovery": ("DiscoveryAction", "CARD_REWARD"),
    "toolbox": ("ChooseOneColorless", "CARD_REWARD"),
    "exhume": ("ExhumeAction", "GRID"),
    "headbutt": ("DiscardPileToTopOfDeckAction", "GRID"),
    "liquid_memories": ("BetterDiscardPileToHandAction", "GRID"),
    "secret_technique": ("SkillFromDeckToHandAction", "GRID"),
    "secret_weapon": ("AttackFromDeckToHandAction", "GRID"),
}
ANY_NUMBER = 99
#: How often a fight opens before its icons are drawn, and how often one `wait` does not cure that.
UNDRAWN_ODDS, STAYS_UNDRAWN_ODDS = 0.3, 0.5
ESCAPE_WAITS = 2


def grid_state(cards: list[Json], selected: list[Json], count: int, **flags: bool) -> Json:
    off = dict.fromkeys(("for_upgrade", "for_transform", "for_purge", "any_number"), False)
    state = {"cards": cards, "selected_cards": selected, "num_cards": count, "confirm_up": False}
    return state | off | flags


class Fight:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._run = stage, stage.run
        self._domed = stage.has("Runic Dome")
        self._uuids = {serial: card["uuid"] for serial, card in enumerate(stage.uuids.deck)}
        self._roster = Roster()
        self._undrawn = stage.chance.random() < UNDRAWN_ODDS
        self._by_card = False
        self._facts: Json = {}

    def play(self) -> Script:
        """To the end of the fight, which the caller then finishes."""
        while self._run.fight_outcome is None:
            self._facts = slay_live.fight(self._run)
            self._roster.follow(self._facts["monsters"], self._facts["turn"])
            selection = self._facts["selection"]
            if selection is None:
                yield from self._turn()
            else:
                scripts = {"HAND_SELECT": self._hand, "CARD_REWARD": self._offer}
                yield from scripts.get(ACTIONS[selection["task"]][1], self._grid)(selection)
        # The hero takes some seconds to run off, and nothing that is sent meanwhile does anything.
        for _ in range(ESCAPE_WAITS * (self._run.fight_outcome == "escape")):
            words = yield Screen("NONE", buttons=("end",), extra=self._fields())
            while words[0] != "wait":
                words = yield None

    def _card(self, facts: Any, **more: Any) -> Json:
        game_id, upgrades, cost, misc, serial = facts
        if serial not in self._uuids:
            self._uuids[serial] = self._stage.uuids.new()
        return listing.card(game_id, upgrades, self._uuids[serial], misc, cost=cost, **more)

    def _player(self) -> Json:
        player, powers = self._facts["player"], []
        for game_id, amount, fresh in player["powers"]:
            if game_id == "Panache":
                powers.append(power(game_id, player["panache_countdown"], damage=amount))
            elif game_id == "Combust":
                powers.append(power(game_id, amount, misc=player["combust_hp_loss"]))
            else:
                powers.append(power(game_id, amount, fresh))
        for turns, damage in enumerate(player["bombs"], 1):
            if damage:
                powers.append(power(f"TheBomb{self._facts['turn'] + turns}", turns, damage=damage))
        shown = {key: player[key] for key in ("max_hp", "block", "energy")}
        return {**shown, "current_hp": player["hp"], "powers": powers, "orbs": []}

    def _fields(self, hand: list[Json] | None = None, playable: tuple[int, ...] = ()) -> Json:
        facts = self._facts
        if hand is None:
            held = enumerate(facts["hand"])
            hand = [self._card(card, is_playable=place in playable) for place, card in held]
        piles = ("draw_pile", "discard_pile", "exhaust_pile")
        fight = {
            **{pile: [self._card(card) for card in facts[pile]] for pile in piles},
            "hand": hand,
            "limbo": [],
            "player": self._player(),
            "monsters": self._roster.listed(
                facts["player"], self._domed, self._undrawn, self._card
            ),
            "turn": facts["turn"],
            "times_damaged": facts["player"]["times_hurt"],
            "cards_discarded_this_turn": 0,
        }
        fields = {
            "combat_state": fight,
            "room_phase": "COMBAT",
            "played": facts["player"]["played"],
        }
        if facts["selection"]:
            fields["current_action"] = ACTIONS[facts["selection"]["task"]][0]
            fields["action_phase"] = "EXECUTING_ACTIONS"
            if self._by_card:
                fight["card_in_play"] = self._card(facts["current"])
        return fields

    def _turn(self) -> Script:
        legal = self._run.legal()
        playable = tuple(int(move.split()[1]) for move in legal if move.startswith("play"))
        buttons = ("play", "end") if playable else ("end",)
        screen = Screen("NONE", buttons=buttons, extra=self._fields(playable=playable))
        words = yield screen
        if words[0] == "wait":
            self._undrawn &= self._stage.chance.random() < STAYS_UNDRAWN_ODDS
            return
        self._undrawn, self._by_card = False, words[0] == "play"
        self._run.apply(self._move(words, screen.extra["combat_state"]["hand"]))

    def _move(self, words: list[str], hand: list[Json]) -> str:
        if words[0] == "end":
            return "end"
        if words[0] == "play":
            index = (int(words[1]) or TENTH_CARD) - 1
            move, aimed = f"play {index}", hand[index]["has_target"]
        elif words[1] == "use":
            move = f"potion {words[2]}"
            aimed = self._stage.hero()["potions"][int(words[2])] in AIMED_POTIONS
        else:
            return f"discard_potion {words[2]}"
        return f"{move} {self._roster.engine_target(int(words[-1]))}" if aimed else move

    def _ask(self, screen: Screen) -> Script:
        words = yield screen
        while words[0] == "wait":
            words = yield screen
        return words

    def _hand(self, selection: Json) -> Script:
        """Cards that cannot be picked are lifted out, and picked ones leave the list."""
        left = [(index, self._card(card)) for index, card in selection["candidates"]]
        picked: list[tuple[int, Json]] = []
        many = selection["many"]
        most = (
            1
            if not many
            else selection["amount"]
            if selection["amount"] < TENTH_CARD
            else ANY_NUMBER
        )
        while True:
            hand = [card for _, card in left]
            state: Json = {"hand": hand, "selected": [card for _, card in picked]}
            state |= {"max_cards": most, "can_pick_zero": many}
            choices = listing.names(hand) if len(picked) < most else []
            buttons = ("confirm",) if many or picked else ()
            screen = Screen("HAND_SELECT", state, choices, buttons, self._fields(hand))
            words = yield from self._ask(screen)
            if words[0] == "confirm":
                break
            picked.append(left.pop(int(words[1])))
        indexes = map(str, sorted(index for index, _ in picked))
        self._run.apply(" ".join(["pick_many" if many else "pick", *indexes]))

    def _offer(self, selection: Json) -> Script:
        cards = [self._stage.uuids.offered(card[0]) for _, card in selection["candidates"]]
        skippable = selection["task"] == "codex"
        state = {"cards": cards, "bowl_available": False, "skip_available": skippable}
        buttons = ("skip",) if skippable else ()
        words = yield from self._ask(
            Screen("CARD_REWARD", state, listing.names(cards), buttons, self._fields())
        )
        self._run.apply(f"pick {words[1]}" if words[0] == "choose" else "skip")

    def _grid(self, selection: Json) -> Script:
        """It closes by itself. Choosing a picked card puts it back."""
        candidates = [card for _, card in selection["candidates"]]
        if selection["task"].startswith("secret"):
            self._stage.chance.shuffle(candidates)
        cards = [self._card(card) for card in candidates]
        count = min(selection["amount"], len(cards))
        picked: list[int] = []
        while len(picked) < count:
            state = grid_state(cards, [cards[place] for place in picked], count)
            screen = Screen("GRID", state, listing.names(cards), (), self._fields())
            place = int((yield from self._ask(screen))[1])
            picked = [each for each in picked if each != place] + [place] * (place not in picked)
        for place in picked:
            pending = slay_live.fight(self._run)["selection"]
            if pending and pending["task"] == selection["task"]:
                index = next(at for at, card in pending["candidates"] if card == candidates[place])
                self._run.apply(f"pick {index}")
