"""A fight, and the screens that pause it."""

from __future__ import annotations

from typing import Any

from _sparring_native import slay_live

from harnesses.slay.server import state as mod
from harnesses.slay.server.roster import Entry, Roster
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
    "discard": ("DiscardAction", "HAND_SELECT"),
    "retain": ("RetainCardsAction", "HAND_SELECT"),
    "setup": ("SetupAction", "HAND_SELECT"),
    "nightmare": ("NightmareAction", "HAND_SELECT"),
    "recycle": ("RecycleAction", "HAND_SELECT"),
    "foreign_influence": ("ForeignInfluenceAction", "CARD_REWARD"),
    "wish": ("ChooseOneAction", "CARD_REWARD"),
    "stance": ("ChooseOneAction", "CARD_REWARD"),
    "codex": ("CodexAction", "CARD_REWARD"),
    "discovery": ("DiscoveryAction", "CARD_REWARD"),
    "toolbox": ("ChooseOneColorless", "CARD_REWARD"),
    "exhume": ("ExhumeAction", "GRID"),
    "headbutt": ("DiscardPileToTopOfDeckAction", "GRID"),
    "liquid_memories": ("BetterDiscardPileToHandAction", "GRID"),
    "secret_technique": ("SkillFromDeckToHandAction", "GRID"),
    "secret_weapon": ("AttackFromDeckToHandAction", "GRID"),
    "hologram": ("BetterDiscardPileToHandAction", "GRID"),
    "seek": ("BetterDrawPileToHandAction", "GRID"),
    "meditate": ("MeditateAction", "GRID"),
    "omniscience": ("OmniscienceAction", "GRID"),
    "scry": ("ScryAction", "GRID"),
}
#: Grids of the draw pile, which are not in its order.
OF_THE_DRAW_PILE = ("secret_technique", "secret_weapon", "seek", "omniscience")
ANY_NUMBER, NIGHTMARE_COPIES = 99, 3
EMPTY_ORB = {"name": "Orb Slot", "passive_amount": 0, "evoke_amount": 0}
#: The chance that a fight opens before its intents are drawn, and that one `wait` is not enough.
UNDRAWN_ODDS, STAYS_UNDRAWN_ODDS = 0.3, 0.5
ESCAPE_WAITS = 2
#: Powers that the mod lists with `just_applied`.
TICKING = {"Weakened", "Vulnerable", "Frail", "Draw Reduction", "Ritual", "Double Damage"}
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


def grid_state(cards: list[Json], selected: list[Json], count: int, **flags: bool) -> Json:
    off = dict.fromkeys(("for_upgrade", "for_transform", "for_purge", "any_number"), False)
    state = {"cards": cards, "selected_cards": selected, "num_cards": count, "confirm_up": False}
    return state | off | flags


def toggled(picked: list[int], place: int) -> list[int]:
    """Choosing a card that is picked puts it back."""
    return [each for each in picked if each != place] + [place] * (place not in picked)


class Fight:
    def __init__(self, session: Session) -> None:
        self._session, self._run = session, session.run
        self._has_dome = session.has("Runic Dome")
        self._uuids = {serial: card["uuid"] for serial, card in enumerate(session.uuids.deck)}
        self._roster = Roster()
        #: Whether the monsters' intents have yet to appear.
        self._undrawn = session.rng.random() < UNDRAWN_ODDS
        self._facts: Json = {}

    def play(self) -> Script:
        """To the end of the fight, which the caller then finishes."""
        while self._run.fight_outcome is None:
            self._facts = slay_live.fight(self._run)
            self._roster.follow(self._facts["monsters"], self._facts["round"])
            selection = self._facts["selection"]
            if selection is None:
                yield from self._turn()
            elif selection["task"] == "scry":
                yield from self._scry(selection)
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

    def _powers_for(self, game_id: str, amount: int, fresh: bool) -> list[Json]:
        """What the mod lists for one of the player's powers."""
        player = self._facts["player"]
        if game_id == "Night Terror":
            # Each is a power of its own, and holds a copy of its card.
            held = [(*card[:-1], -1 - at) for at, card in enumerate(player["nightmares"])]
            return [power(game_id, NIGHTMARE_COPIES, card=self._card(card)) for card in held]
        differences = {
            "Panache": {"amount": player["panache_countdown"], "damage": amount},
            "Combust": {"misc": player["combust_hp_loss"]},
            "Echo Form": {"misc": player["echoes"]},
            "Pen Nib": {"amount": 1},
            "Wraith Form v2": {"amount": -amount},
        }
        return [power(game_id, amount, fresh) | differences.get(game_id, {})]

    def _player(self) -> Json:
        player = self._facts["player"]
        powers = [listed for held in player["powers"] for listed in self._powers_for(*held)]
        for turns, damage in enumerate(player["bombs"], 1):
            if damage:
                powers.append(power(f"TheBomb{self._facts['turn'] + turns}", turns, damage=damage))
        shown = {key: player[key] for key in ("max_hp", "block", "energy")}
        orbs = [
            {"id": kind, "name": kind, "passive_amount": passive, "evoke_amount": evoke}
            for kind, passive, evoke in player["orbs"]
        ]
        orbs += [EMPTY_ORB] * (player["orb_slots"] - len(orbs))
        return {**shown, "current_hp": player["hp"], "powers": powers, "orbs": orbs}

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
            "cards_discarded_this_turn": facts["player"]["discards"],
        }
        fields = {
            "combat_state": fight,
            "room_phase": "COMBAT",
            "played": facts["player"]["played"],
        }
        if facts["selection"]:
            fields["current_action"] = ACTIONS[facts["selection"]["task"]][0]
            fields["action_phase"] = "EXECUTING_ACTIONS"
            if facts["in_play"]:
                fight["card_in_play"] = self._card(facts["in_play"])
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
        self._undrawn = False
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
            state |= {"max_cards": most, "can_pick_zero": selection["min"] == 0}
            choices = names(hand) if len(picked) < most else []
            buttons = ("confirm",) if len(picked) >= selection["min"] else ()
            screen = Screen("HAND_SELECT", state, choices, buttons, self._fields(hand))
            words = yield from self._ask(screen)
            if words[0] == "confirm":
                break
            picked.append(left.pop(int(words[1])))
        indexes = map(str, sorted(index for index, _ in picked))
        self._run.apply(" ".join(["pick_many" if many else "pick", *indexes]))

    def _offer(self, selection: Json) -> Script:
        cards = [
            mod.card(card[0], card[1], self._session.uuids.new())
            for _, card in selection["candidates"]
        ]
        skippable = selection["min"] == 0
        state = {"cards": cards, "bowl_available": False, "skip_available": skippable}
        buttons = ("skip",) if skippable else ()
        words = yield from self._ask(
            Screen("CARD_REWARD", state, names(cards), buttons, self._fields())
        )
        self._run.apply(f"pick {words[1]}" if words[0] == "choose" else "skip")

    def _scry(self, selection: Json) -> Script:
        """The game shows the whole scry, top card first. The engine asks ten cards at a time."""
        cards = [self._card(card) for card in self._facts["draw_pile"][::-1][: selection["amount"]]]
        picked: list[int] = []
        while True:
            chosen = [cards[place] for place in picked]
            state = grid_state(cards, chosen, selection["amount"], any_number=True)
            screen = Screen("GRID", state, names(cards), ("confirm",), self._fields())
            words = yield from self._ask(screen)
            if words[0] == "confirm":
                break
            picked = toggled(picked, int(words[1]))
        for first in range(0, len(cards), mod.TENTH_CARD):
            asked = [str(at) for at in range(mod.TENTH_CARD) if first + at in picked]
            self._run.apply(" ".join(["pick_many", *asked]))

    def _grid(self, selection: Json) -> Script:
        """It closes by itself."""
        candidates = [card for _, card in selection["candidates"]]
        if selection["task"] in OF_THE_DRAW_PILE:
            self._session.rng.shuffle(candidates)
        cards = [self._card(card) for card in candidates]
        count = 1 if selection["task"] == "omniscience" else min(selection["amount"], len(cards))
        picked: list[int] = []
        while len(picked) < count:
            state = grid_state(cards, [cards[place] for place in picked], count)
            screen = Screen("GRID", state, names(cards), (), self._fields())
            place = int((yield from self._ask(screen))[1])
            picked = toggled(picked, place)
        for place in picked:
            pending = slay_live.fight(self._run)["selection"]
            if pending and pending["task"] == selection["task"]:
                index = next(at for at, card in pending["candidates"] if card == candidates[place])
                self._run.apply(f"pick {index}")
