"""The positions of a history that its seed gives: shops, events, maps and all, as they were."""

from __future__ import annotations

from _sparring_native import slay

from envs.slay.conformance.histories import best_reading, reason_to_skip
from envs.slay.conformance.history_file import Entry
from envs.slay.conformance.history_reading import Answers
from envs.slay.conformance.history_replay import CREDIT, Replay
from envs.slay.content import table
from evaluation.advisor.review.ledger import LAMENT, LIZARD_TAIL, Ledger
from evaluation.advisor.review.story import Decision, with_potions

#: A replay that leaves the record before this floor may have agreed with it by chance.
FIRST_TELLING_FLOOR = 4


class Seeded(Replay):
    """It keeps the positions that it passes, with what a skipped fight leaves out put right."""

    def __init__(self, ledger: Ledger, answers: Answers) -> None:
        self.ledger = ledger
        self.decisions: list[Decision] = []
        #: By floor: the run on leaving it, and at the door of its last fight.
        self.left: dict[int, slay.Run] = {}
        self.fights: dict[int, slay.Run] = {}
        super().__init__(ledger.history, answers)

    @property
    def end(self) -> int:
        """The first floor on which it cannot be trusted."""
        if not self.misses:
            return self.history.last_floor + 1
        return self.floor_number if self.floor_number >= FIRST_TELLING_FLOOR else 0

    def _choose(self, action: str) -> None:
        # After a fight in an event, the record has no HP.
        is_known = not (self.fought and self.run.screen == "event")
        if is_known and (not action.startswith("map") or self._is_only_route()):
            self.decisions.append(Decision(self.floor.number, self._as_seen(), action))
        super()._choose(action)

    def _on_combat(self) -> None:
        number = self.floor.number
        self.fights[number] = self._corrected(self.run.before_fight(), number - 1)
        super()._on_combat()

    def _end_floor(self) -> None:
        super()._end_floor()
        self.left[self.floor.number] = self._as_seen()

    def _unrecorded_pick(self, offer: Entry) -> int:
        """An upgrade moves no random stream, so only the final deck can tell which card it was."""
        cards, floor = self.ledger.belongings.cards, self.floor.number
        upgraded = {card.spelt(floor - 1) for card in cards if floor in card.upgrades}
        picks = [at for at, card in enumerate(offer["cards"]) if card in upgraded]
        return picks[0] if picks and offer["kind"] == "upgrade" else super()._unrecorded_pick(offer)

    def _as_seen(self) -> slay.Run:
        run, number = self.run.copy(), self.floor.number
        # The replay leaves potions lying, and the ledger knows which were taken.
        while run.screen == "rewards" and run.offer()["potions"]:
            run = with_potions(run, ())
            run.apply("take_potion 0")
        if self.fought:
            page = self.ledger.pages[number]
            run.set_hero({"hp": max(page.hp, 1), "max_hp": page.max_hp})
        if run.room == "$" and (gold := run.state()["gold"]) >= CREDIT // 2:
            run.set_hero({"gold": max(gold - CREDIT, 0)})
        is_leaving = bool(self.fought) or run.screen == "map"
        return self._corrected(run, number if is_leaving else number - 1)

    def _corrected(self, run: slay.Run, floor: int) -> slay.Run:
        """A copy with the potions and the uses of relics that the hero left that floor with."""
        run = with_potions(run, self.ledger.pages[floor].potions if floor >= 0 else ())
        counters = self.ledger.relics(floor)
        uses = {relic: counters[relic] for relic in (LAMENT, LIZARD_TAIL) if relic in counters}
        run.set_hero({"relics": [[*each] for each in (dict(run.state()["relics"]) | uses).items()]})
        if "emerald" in self.ledger.keys(max(floor, 0)):
            run.gain_emerald_key()
        return run

    def _is_only_route(self) -> bool:
        """Whether the record's rooms tell both the column left and the one entered."""
        row = self.run.position[1] + 1
        columns = possible_columns(self.run.act_plan(), self.history.path(self.run.act))
        return row < len(columns) and all(len(each) == 1 for each in columns[: row + 1][-2:])


def possible_columns(plan: Entry, symbols: list[str]) -> list[set[int]]:
    """By row, the columns that lie on a route with these rooms."""
    exits = {(x, y): {*to} for x, y, symbol, to in plan["map"] if symbols[y : y + 1] == [symbol]}
    rows = [{x for x, y in exits if y == row} for row in range(len(symbols))]
    for y in range(1, len(rows)):
        rows[y] &= {to for x in rows[y - 1] for to in exits[x, y - 1]}
    for y in reversed(range(len(rows) - 1)):
        rows[y] = {x for x in rows[y] if exits[x, y] & rows[y + 1]}
    return rows


def replay_from_seed(ledger: Ledger) -> Seeded | None:
    """None for a history whose rules are not the engine's, or whose gaps stop a replay."""
    try:
        if reason_to_skip(ledger.record) or not _has_known_potions(ledger):
            return None
        return Seeded(ledger, best_reading(ledger.history).answers).follow()
    # The replay trusts a record to be as the game writes it, and the ledger needs less.
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None


def _has_known_potions(ledger: Ledger) -> bool:
    return all(potion in table("potions") for page in ledger.pages for potion in page.potions)
