"""A fight, its monsters and the screens that pause it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from _sparring_native import slay_live

from harnesses.slay.server import state as mod
from harnesses.slay.server.state import Json, Screen, Script, Session, name_of, names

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
#: The chance that a fight opens before its intents are drawn, and that one `wait` is not enough.
UNDRAWN_ODDS, STAYS_UNDRAWN_ODDS = 0.3, 0.5
ESCAPE_WAITS = 2
PRESENT = ("alive", "half_dead")
#: Powers that the mod lists with `just_applied`.
TICKING = {"Weakened", "Vulnerable", "Frail", "Draw Reduction", "Ritual"}
#: Powers that the game shows, and that the engine has no use for or keeps only above zero.
ALSO_SHOWN = {
    "SlimeBoss": ("Split", -1),
    "AcidSlime_L": ("Split", -1),
    "SpikeSlime_L": ("Split", -1),
    "Exploder": ("Explosive", 3),
    "GiantHead": ("Slow", 0),
    "TimeEater": ("Time Warp", 0),
}


def power(game_id: str, amount: int, fresh: bool = False, **more: Any) -> Json:
    ticks = {"just_applied": fresh} if game_id in TICKING else {}
    return {"id": game_id, "name": name_of("powers", game_id), "amount": amount, **ticks, **more}


@dataclass
class Entry:
    """A monster in the mod's list. `replaced` once another has taken its slot in the engine."""

    facts: Json
    replaced: bool = False
    moves: list[int | None] = field(default_factory=list)

    def is_same_monster(self, facts: Json) -> bool:
        """A slot's next occupant may be of the same kind. Only the Awakened One grows."""
        arrived = self.facts["life"] not in PRESENT and facts["life"] in PRESENT
        resized = facts["max_hp"] != self.facts["max_hp"] and facts["id"] != "AwakenedOne"
        return facts["id"] == self.facts["id"] and not arrived and not resized

    def present(self) -> bool:
        return not self.replaced and self.facts["life"] in PRESENT


class Roster:
    """The monsters as the mod lists them: left to right, the dead included."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._turn = 0

    def follow(self, monsters: list[Json], turn: int) -> None:
        for facts in monsters:
            entry = self._entry_for(facts)
            if not entry.moves or turn != self._turn or entry.moves[-1] != facts["move_id"]:
                # A move that was overruled between two messages is in the game's history too.
                if entry.moves and facts["last_move_id"] not in (None, entry.moves[-1]):
                    entry.moves.append(facts["last_move_id"])
                entry.moves.append(facts["move_id"])
            entry.facts = facts
        self._turn = turn

    def _entry_for(self, facts: Json) -> Entry:
        for entry in self.entries:
            if entry.facts["slot"] == facts["slot"] and not entry.replaced:
                if entry.is_same_monster(facts):
                    return entry
                entry.replaced = True
        arrival = Entry(facts)
        self.entries.append(arrival)
        self.entries.sort(key=lambda entry: entry.facts["slot"])
        return arrival

    def engine_target(self, place: int) -> int:
        """The engine counts only the monsters that are present."""
        return sum(entry.present() for entry in self.entries[:place])


def grid_state(cards: list[Json], selected: list[Json], count: int, **flags: bool) -> Json:
    off = dict.fromkeys(("for_upgrade", "for_transform", "for_purge", "any_number"), False)
    state = {"cards": cards, "selected_cards": selected, "num_cards": count, "confirm_up": False}
    return state | off | flags


class Fight:
    def __init__(self, session: Session) -> None:
        self._session, self._run = session, session.run
        self._has_dome = session.has("Runic Dome")
        self._uuids = {serial: card["uuid"] for serial, card in enumerate(session.uuids.deck)}
        self._roster = Roster()
        #: Whether the monsters' intents have yet to appear.
        self._undrawn = session.rng.random() < UNDRAWN_ODDS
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
            self._uuids[serial] = self._session.uuids.new()
        return mod.card(game_id, upgrades, self._uuids[serial], misc, cost=cost, **more)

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

    def _monster(self, entry: Entry) -> Json:
        facts = entry.facts
        life = "dead" if entry.replaced else facts["life"]
        listed = {
            "id": facts["id"],
            "name": name_of("monsters", facts["id"]),
            "current_hp": 0 if life == "dead" else facts["hp"],
            "max_hp": facts["max_hp"],
            "block": facts["block"],
            "half_dead": life == "half_dead",
            "is_gone": life != "alive",
            "powers": [] if life == "dead" else self._monster_powers(facts),
            "intent": "NONE" if self._has_dome else "DEBUG" if self._undrawn else facts["intent"],
        }
        if not self._has_dome:
            listed["move_id"], listed["move_hits"] = facts["move_id"], facts["hits"]
            listed["move_base_damage"] = facts["base_damage"]
            listed["move_adjusted_damage"] = -1 if self._undrawn else facts["damage"]
        history = zip(("last_move_id", "second_last_move_id"), entry.moves[-2::-1], strict=False)
        return listed | dict(history)

    def _monster_powers(self, facts: Json) -> list[Json]:
        player, powers = self._facts["player"], [power(*held) for held in facts["powers"]]
        for each in powers:
            if each["id"] == "Stasis":
                each["card"] = self._card(facts["held"])
        also = ALSO_SHOWN.get(facts["id"])
        if also and all(each["id"] != also[0] for each in powers):
            powers.append(power(*also))
        if facts["id"] == "AwakenedOne" and facts["life"] == "alive" and not facts["memory"][0]:
            powers.append(power("Unawakened", -1))
        surrounded = any(held[0] == "Surrounded" for held in player["powers"])
        if surrounded and player["facing"] != facts["slot"]:
            powers.append(power("BackAttack", -1))
        return powers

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
            "monsters": [self._monster(entry) for entry in self._roster.entries],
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
            self._undrawn &= self._session.rng.random() < STAYS_UNDRAWN_ODDS
            return
        self._undrawn, self._by_card = False, words[0] == "play"
        self._run.apply(self._move(words, screen.extra["combat_state"]["hand"]))

    def _move(self, words: list[str], hand: list[Json]) -> str:
        if words[0] == "end":
            return "end"
        if words[0] == "play":
            index = (int(words[1]) or mod.TENTH_CARD) - 1
            move, aimed = f"play {index}", hand[index]["has_target"]
        elif words[1] == "use":
            move = f"potion {words[2]}"
            aimed = self._session.hero()["potions"][int(words[2])] in mod.AIMED_POTIONS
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
        most = selection["amount"] if many else 1
        most = most if most < mod.TENTH_CARD else ANY_NUMBER
        while True:
            hand = [card for _, card in left]
            state: Json = {"hand": hand, "selected": [card for _, card in picked]}
            state |= {"max_cards": most, "can_pick_zero": many}
            choices = names(hand) if len(picked) < most else []
            buttons = ("confirm",) if many or picked else ()
            screen = Screen("HAND_SELECT", state, choices, buttons, self._fields(hand))
            words = yield from self._ask(screen)
            if words[0] == "confirm":
                break
            picked.append(left.pop(int(words[1])))
        indexes = map(str, sorted(index for index, _ in picked))
        self._run.apply(" ".join(["pick_many" if many else "pick", *indexes]))

    def _offer(self, selection: Json) -> Script:
        cards = [self._session.uuids.offered(card[0]) for _, card in selection["candidates"]]
        skippable = selection["task"] == "codex"
        state = {"cards": cards, "bowl_available": False, "skip_available": skippable}
        buttons = ("skip",) if skippable else ()
        words = yield from self._ask(
            Screen("CARD_REWARD", state, names(cards), buttons, self._fields())
        )
        self._run.apply(f"pick {words[1]}" if words[0] == "choose" else "skip")

    def _grid(self, selection: Json) -> Script:
        """It closes by itself. Choosing a picked card puts it back."""
        candidates = [card for _, card in selection["candidates"]]
        if selection["task"].startswith("secret"):
            self._session.rng.shuffle(candidates)
        cards = [self._card(card) for card in candidates]
        count = min(selection["amount"], len(cards))
        picked: list[int] = []
        while len(picked) < count:
            state = grid_state(cards, [cards[place] for place in picked], count)
            screen = Screen("GRID", state, names(cards), (), self._fields())
            place = int((yield from self._ask(screen))[1])
            picked = [each for each in picked if each != place] + [place] * (place not in picked)
        for place in picked:
            pending = slay_live.fight(self._run)["selection"]
            if pending and pending["task"] == selection["task"]:
                index = next(at for at, card in pending["candidates"] if card == candidates[place])
                self._run.apply(f"pick {index}")
