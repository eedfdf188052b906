"""Judges a run's fights against the search's, and finds the turn on which one went wrong."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from _sparring_native import slay

from envs.slay.agents import FightSearchBot
from envs.slay.content import name_of
from envs.slay.positions import Position
from envs.slay.screens import action_text
from evaluation.advisor.advisor import Advisor
from evaluation.advisor.review.result import FightReview, TurnReview
from evaluation.advisor.review.story import Battle, Story, aiming_at

#: At a review's budget of 1: the search's, and the games for each fight and for a suspicious one.
SEARCH_BUDGET, FIRST_GAMES, ALL_GAMES = 200, 8, 40
LEAST_GAMES, MAX_GAMES = 2, 2_000
#: A fight is costly if the search lost as much in fewer than this share of its games,
RARE = 0.05
#: and so much less on average.
LEAST_HP = 5
#: A death is costly too if the search lived in this share of its games.
MOSTLY = 0.75
MAX_TURN_REVIEWS, WORLDS_OF_MOVE = 3, 4
#: The share of the run's prospects that a turn must give away to be named.
LEAST_REGRET = 0.02


class FightJudge:
    def __init__(self, story: Story, advisor: Advisor, budget: float, seed: int) -> None:
        self._story, self._advisor, self._seed = story, advisor, seed
        # A budget is spent in equal parts on more games and on better ones.
        scale = budget**0.5
        self._search = min(max(round(SEARCH_BUDGET * scale), 1), 1_500)
        self._first_games, self._all_games = (
            min(max(round(games * scale), LEAST_GAMES), MAX_GAMES)
            for games in (FIRST_GAMES, ALL_GAMES)
        )

    @property
    def notes(self) -> list[str]:
        is_blind = self._story.battles and not _are_enough(self._all_games)
        return ["At this budget, fights have too few games to be called costly."] * bool(is_blind)

    def review(
        self, chances: dict[int, float], progress: Callable[[float], None]
    ) -> list[FightReview]:
        """`chances` are those of winning the run, by floor."""
        battles, reviews = self._story.battles, []
        for done, battle in enumerate(battles, 1):
            reviews.append(self._review(battle, chances))
            progress(done / (len(battles) + 1))
        costly = [at for at, each in enumerate(reviews) if each.costly or each.died]
        for at in sorted(costly, key=lambda at: -reviews[at].cost)[:MAX_TURN_REVIEWS]:
            reviews[at] = replace(reviews[at], turn=self._worst_turn(battles[at]))
        return reviews

    def _review(self, battle: Battle, chances: dict[int, float]) -> FightReview:
        left, died = self._play(battle, 0, self._first_games), battle.hp_after == 0
        if (died or left.mean() - battle.hp_after >= LEAST_HP / 2) and len(left) < self._all_games:
            left = np.append(left, self._play(battle, len(left), self._all_games))
        low, high = np.quantile(battle.hp - left, [RARE, 1 - RARE], method="nearest")
        # The player's own game counts as one of them, so a few games prove nothing.
        is_rare = (np.sum(left <= battle.hp_after) + 1) / (len(left) + 1) <= RARE
        was_avoidable = died and _are_enough(len(left)) and np.mean(left > 0) >= MOSTLY
        return FightReview(
            floor=battle.floor,
            encounter=name_of("encounters", str(battle.encounter or battle.position.encounter)),
            hp=battle.hp,
            hp_lost=battle.hp - battle.hp_after,
            died=died,
            expected_hp_lost=float(battle.hp - left.mean()),
            usual=(int(low), int(high)),
            win_rate=float(np.mean(left > 0)),
            games=len(left),
            costly=bool(was_avoidable or (is_rare and left.mean() - battle.hp_after >= LEAST_HP)),
            cost=self._cost(battle, left, chances),
        )

    def _play(self, battle: Battle, first: int, end: int) -> np.ndarray:
        """The HP that the search has left after each of these games."""
        fight = self._advisor.fight(
            battle.position,
            battle.encounter,
            fights=end - first,
            agent=f"search+budget={self._search}",
            seed=self._seed ^ first,
        )
        # A lone fight's env stops before Burning Blood heals.
        is_lone = not self._story.visits
        return battle.hp - np.array(fight.hp_losses) if is_lone else np.array(fight.hp_after)

    def _cost(self, battle: Battle, left: np.ndarray, chances: dict[int, float]) -> float:
        """0 where the run's chance does not depend on the HP left, as after its last fight."""
        if battle.hp_after == 0:
            return chances.get(battle.floor - 1, float(np.mean(left > 0)))
        runs = (each.run for each in self._story.visits if each.floor == battle.floor)
        if (run := next(runs, None)) is None:
            return 0.0
        state, heroes = run.state(), []
        for hp in (battle.hp_after, *left.tolist()):
            heroes.append(aiming_at(run, self._story.final_act))
            heroes[-1].set_hero(
                {"hp": min(max(state["hp"] + hp - battle.hp_after, 1), state["max_hp"])}
            )
        own, *others = self._advisor.win_chances(heroes)
        return float(np.mean(np.array(others) * (left > 0)) - own)

    def _worst_turn(self, battle: Battle) -> TurnReview | None:
        bot = FightSearchBot(self._search)
        by_turn: dict[int, list[tuple[float, slay.Run, str]]] = defaultdict(list)
        for run, move in battle.moves:
            by_turn[run.fight_state()["turn"]].append((_regret(bot, run, move), run, move))
        worst = max(by_turn.values(), key=lambda moves: sum(m[0] for m in moves), default=[])
        if sum(regret for regret, _, _ in worst) < LEAST_REGRET:
            return None
        _, run, _ = worst[at := max(range(len(worst)), key=lambda at: worst[at][0])]
        played = ", ".join(_move_text(each, move) for _, each, move in worst[at:])
        better = ", ".join(_words(bot, run))
        return TurnReview(run.fight_state()["turn"], played, better)


def _are_enough(games: int) -> bool:
    return 1 / (games + 1) <= RARE


def _regret(bot: FightSearchBot, run: slay.Run, move: str) -> float:
    """What a move gave away against the search's, in the same imagined futures."""
    position = Position.of(run)
    if run.fight_state().get("select"):
        return 0.0
    line = bot.lines(position.run)[0]
    best = slay.story.move_for(position.run, line.actions[0])
    if best is None or action_text(run, best) == action_text(run, move):
        return 0.0
    gaps = []
    for seed in range(WORLDS_OF_MOVE):
        values = [
            _value_after(bot, position.world(seed), each, line.value) for each in (best, move)
        ]
        gaps.append(values[0] - values[1])
    return max(float(np.mean(gaps) - np.std(gaps) / WORLDS_OF_MOVE**0.5), 0.0)


def _value_after(bot: FightSearchBot, run: slay.Run, move: str, if_won: float) -> float:
    run.apply(move)
    if run.fight_outcome:
        return 0.0 if run.fight_outcome == "loss" else if_won
    return bot.lines(run)[0].value


def _move_text(run: slay.Run, move: str) -> str:
    return "Choose " * move.startswith("pick") + action_text(run, move)


def _words(bot: FightSearchBot, run: slay.Run) -> Iterator[str]:
    run = Position.of(run).run
    for action in bot.lines(run)[0].actions:
        if run.fight_outcome or (move := slay.story.move_for(run, action)) is None:
            return
        yield _move_text(run, move)
        run.apply(move)
