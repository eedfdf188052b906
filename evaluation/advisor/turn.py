"""The best lines of a turn.

The engine lists every line. The critic screens them, and the best are played to the fight's end, in
the same worlds so that luck cancels between them.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from _sparring_native import slay, slay_advice, slay_search

from envs.slay.choices import CHANCE_ERROR, chance_interval, log_odds_of
from envs.slay.content import name_of
from envs.slay.positions import Position
from evaluation.advisor import wording
from evaluation.advisor.advice import Advice, Option
from evaluation.advisor.networks import Meter, Networks, Progress
from evaluation.advisor.wording import Step
from evaluation.intervals import Z95, wilson_interval

#: At a budget of 1: the moves that the rules try, and those that the policy plays.
LISTING_MOVES, WORK = 1_400_000, 180_000
#: The share of the progress bar that listing takes, against the rest.
LISTING_SHARE = 0.1
#: A turn too large to list whole has spent about this share of the policy's time on its listing.
CUT_SHARE = 0.5
#: Each round: the turns that it plays, its share of the work, and the lines that it passes on.
WHOLE_FIGHT = 30
ROUNDS = ((1, 0.1, 200), (1, 0.1, 32), (3, 0.15, 12), (WHOLE_FIGHT, 0.25, 8))
LAST_SHARE = 0.4
MOST_SHOWN, FEWEST_SHOWN = 5, 3
#: The lines that are read in search of different ones.
MOST_READ = 300
#: Worlds for each turn played, and in the last round.
MOST_WORLDS, FEWEST_LAST_WORLDS = 50, 8
#: Of one call of the engine, between which progress is shown.
WORK_AT_ONCE = 50_000
MOVES_PER_TURN = 5
FIGURES = np.dtype(
    [(name, "f4") for name in ("value", "worth", "hp_lost", "turns", "died", "won", "own", "exact")]
)
#: These two are in the critic's units, where 1 is the hero at full HP. A line must promise this
#: much more to be put before a sure win, and the critic errs by about this much between lines.
SURE_WIN_BONUS, CRITIC_ERROR = 0.01, 0.003
#: A line that drinks gets no such bonus, and pays this for each potion, which could as well wait.
POTION_MARGIN = 0.005
#: How much HP and potions count beside living: at least, and in the run's last fight. A run that is
#: nearly won would otherwise have its lines ranked by one chance death.
LEAST_THRIFT, LAST_THRIFT = 0.3, 0.01
#: A share of the run's chance that is less than any HP is worth.
NEGLIGIBLE = 0.0005
#: A line is as good as another if it ends worse in no more than this share of the worlds.
SELDOM = 0.01
#: A way to go on after a draw is named if it is taken this often.
USUAL_SHARE = 0.3
WORLDS_OF_NEXT_FIGHT = 64


def advise_turn(
    position: Position, networks: Networks, budget: float, seed: int, progress: Progress | None
) -> Advice:
    run = position.run
    race = _Race(run, networks, budget, seed, progress)
    lines, trials = race.finish()
    potions = [sum(step.verb == "potion" for step in race.steps(line)) for line in lines]
    options = _rate(trials, potions, race.turn.ends_run, _chance_after(run, trials, networks, seed))
    ranked = sorted(options, key=lambda at: options[at].rank, reverse=True)
    ranked = _fullest_first(ranked, [*map(race.steps, lines)], trials)
    shown = [lines.index(line) for line in race.different([lines[at] for at in ranked])]
    # A sure win is always worth knowing of, and little else is once it is the best.
    wins = [at for at in ranked if options[at].option.lethal][:1]
    most = FEWEST_SHOWN if wins == shown[:1] else MOST_SHOWN
    shown = sorted([*dict.fromkeys(wins + shown)][:most], key=ranked.index)
    choices: list[Option] = []
    for at in shown:
        option = race.describe(lines[at], options[at].against(options[shown[0]]))
        # A sure win's bonus, or the bounds of a chance, must not put the figures out of order.
        ceiling = choices[-1].win_chance if choices else 1.0
        choices.append(_at_most(option, ceiling))
    best, *others = choices
    verdict = wording.verdict(best.choice, [each.choice for each in others if each.tied])
    if best.lethal:
        verdict = f"Best: {best.choice}. That wins the fight."
    elif others and not best.dies and all(each.dies for each in others):
        verdict += " Each of the others dies."
    elif best.dies:
        verdict = (
            f"No line was found that lives through this turn. The nearest miss: {best.choice}."
        )
    return Advice(
        kind="turn",
        title=f"{wording.place(position)}: {name_of('encounters', str(run.encounter))}, "
        f"turn {run.fight_state()['turn']}",
        verdict=verdict,
        choices=tuple(choices),
        notes=(
            f"{'All' if race.turn.whole else 'The most promising'} {len(race.turn):,} lines were "
            "tried. The pretrained policy played the best of them to the fight's end, in the same "
            f"{trials.shape[1]:,} imagined fights. HP lost is up to then, and a death loses all.",
            wording.chance_note(position),
        ),
        position=position,
    )


class _Race:
    def __init__(
        self, run: slay.Run, networks: Networks, budget: float, seed: int, progress: Progress | None
    ) -> None:
        self._run, self._simulator, self._work = run, networks.simulator, budget * WORK
        self._meter = Meter((1 + LISTING_SHARE) * self._work, progress)
        self._meter.add(0)
        # Sure wins and escapes from death are cheap to find, so a small budget looks well too.
        moves = round(LISTING_MOVES * max(budget, budget**0.7))
        self.turn = self._simulator.list_lines(
            run, moves, round(budget * slay_search.default_budget)
        )
        saved = 0 if self.turn.whole else CUT_SHARE * self._work
        self._meter.add(LISTING_SHARE * self._work + saved)
        self._work -= saved
        self._seeds = np.random.default_rng(seed)
        self._sequels: dict[int, list[tuple[Step, ...]]] = {}
        self.steps = cache(lambda line: wording.read_steps(self.turn.steps(line)))

    def finish(self) -> tuple[list[int], np.ndarray]:
        """The finalists, and their figures [line, world] from whole fights."""
        lines, earlier = [*range(len(self.turn))], {}
        for turns, share, passed in ROUNDS:
            if len(lines) <= passed:
                self._meter.add(share * self._work)
                continue
            trials = self._play(lines, turns, share, 1)
            order, is_lethal = np.argsort(-_scores(trials), kind="stable"), _is_lethal(trials)
            ranked, wins = ([lines[at] for at in each] for each in (order, order[is_lethal[order]]))
            if turns == WHOLE_FIGHT:
                earlier = dict(zip(lines, trials, strict=True))
            lines = self._pass_on(ranked, wins[: passed // 4], passed)
        trials = self._play(lines, WHOLE_FIGHT, LAST_SHARE, FEWEST_LAST_WORLDS)
        if earlier:
            trials = np.concatenate([trials, [earlier[line] for line in lines]], 1)
        return lines, trials

    def _pass_on(self, ranked: list[int], wins: list[int], count: int) -> list[int]:
        """The best, those that differ, these wins, the agent's, and one with more Attacks."""
        distinct = [*{self.steps(line): line for line in ranked[:MOST_READ][::-1]}.values()]
        distinct.sort(key=ranked.index)
        heads = self._heads(distinct, count // 2)
        agents = [line for line in ranked if line == 0 and self.turn.searched]
        ended = [steps for steps in map(self.steps, distinct) if steps[-1].verb == "end"]
        fuller = [line for line in distinct if ended and _attacks_more(self.steps(line), ended[0])]
        fullest = sorted(fuller, key=lambda line: len(self.steps(line)))[-1:]
        kept = {self.steps(line): line for line in [*wins, *agents, *fullest, *heads, *distinct]}
        return sorted([*kept.values()][:count], key=ranked.index)

    def _heads(self, ranked: Iterable[int], count: int) -> list[int]:
        heads: dict[int, Counter[Step]] = {}
        for line in ranked:
            plays = _plays(self.steps(line))
            if len(heads) < count and not any(_alike(plays, other) for other in heads.values()):
                heads[line] = plays
        return [*heads]

    def different(self, ranked: list[int]) -> list[int]:
        """Those to show. Where few differ, the rest only play other cards, or in another order."""
        shown = self._heads(ranked, MOST_SHOWN)
        for tell in (lambda steps: frozenset(_plays(steps).items()), lambda steps: steps):
            for line in ranked:
                is_new = tell(self.steps(line)) not in [tell(self.steps(each)) for each in shown]
                if len(shown) < FEWEST_SHOWN and is_new:
                    shown.append(line)
        return sorted(shown, key=ranked.index)

    def _play(self, lines: list[int], turns: int, share: float, fewest: int) -> np.ndarray:
        """Figures [line, world]. The first worlds show what one costs."""
        parts: list[np.ndarray] = []
        worlds, spent = 0, 0
        allowed, most = share * self._work, MOST_WORLDS * turns
        cost = float(len(lines) * MOVES_PER_TURN * min(turns, MOVES_PER_TURN))
        while (left := max(fewest - worlds, min(int((allowed - spent) / cost), most - worlds))) > 0:
            count = min(left, max(int(min(WORK_AT_ONCE, allowed / 2) / cost), fewest))
            seed = int(self._seeds.integers(2**63))
            wants_sequels = turns == WHOLE_FIGHT and not parts
            figures, moves, sequels = self._simulator.play_lines(
                self.turn, lines, count, turns, seed, wants_sequels
            )
            for line, each in zip(lines, sequels, strict=True) if wants_sequels else ():
                self._sequels.setdefault(line, []).extend(map(wording.read_steps, each))
            parts.append(np.frombuffer(figures, FIGURES).reshape(len(lines), count))
            worlds, spent = worlds + count, spent + moves
            cost = spent / worlds
            self._meter.add(moves)
        self._meter.add(max(allowed - spent, 0))
        return np.concatenate(parts, 1)

    def describe(self, line: int, option: Option) -> Option:
        steps, targets = self.steps(line), wording.target_names(self.turn.monsters)
        actions, last, hand = self.turn.walk(line, self._run)
        words = [wording.step_words(step, targets) for step in steps]
        if not option.lethal and steps[-1].verb != "end" and last in wording.SEQUELS:
            usual = _usual_sequel(self._sequels[line], steps[-1], hand)
            named = ", ".join(wording.step_words(step, targets) for step in usual)
            words.append(wording.SEQUELS[last] + f" (most often: {named})" * bool(usual))
        choice = wording.capitalized(wording.line_words(words))
        words = [*map(wording.capitalized, words)]
        return replace(option, choice=choice, steps=tuple(words), actions=tuple(actions))


def _plays(steps: Sequence[Step]) -> Counter[Step]:
    """What makes a line what it is: its cards and potions, or the pick that it starts with."""
    if steps[0].verb == "pick":
        return Counter(steps[:1])
    return Counter(step for step in steps if step.verb in ("play", "potion"))


def _alike(one: Counter[Step], other: Counter[Step]) -> bool:
    """Whether one is the other in another order, or with a few cards more."""
    more = one - other, other - one
    return not all(more) and all(step.verb == "play" for each in more for step in each)


def _attacks_more(steps: Sequence[Step], other: Sequence[Step]) -> bool:
    """Whether two lines end the turn, and the first plays the other's cards and more Attacks."""
    more, fewer = _plays(steps) - _plays(other), _plays(other) - _plays(steps)
    are_attacks = all(step.verb == "play" and wording.is_attack(step) for step in more)
    return steps[-1].verb == other[-1].verb == "end" and bool(more) and are_attacks and not fewer


def _fullest_first(
    ranked: list[int], steps: Sequence[Sequence[Step]], trials: np.ndarray
) -> list[int]:
    """In an easy fight only the critic's errors rank the lines, and may leave Attacks unplayed."""
    best, worth = ranked[0], trials["worth"]
    as_good = [
        at
        for at in ranked
        if _attacks_more(steps[at], steps[best])
        and not trials["died"][at].any()
        and np.mean(worth[at] < worth[best] - CRITIC_ERROR) < SELDOM
    ]
    return [*dict.fromkeys([max(as_good, key=lambda at: len(steps[at]), default=best), *ranked])]


def _usual_sequel(sequels: Sequence[Sequence[Step]], last: Step, hand: list[str]) -> list[Step]:
    """The cards now in hand that the policy most often went on to play."""
    held = Counter(hand) - Counter(last.ids if last.verb == "play" else ())

    def from_hand(steps: Sequence[Step]) -> Iterable[Step]:
        left = held.copy()
        for step in steps:
            if step.verb == "potion" or (step.verb == "play" and left[step.ids[0]] > 0):
                left[step.ids[0]] -= 1
                yield step._replace(cost=None)

    played = [tuple(from_hand(steps)) for steps in sequels]
    ((cards, count),) = Counter(tuple(sorted(steps)) for steps in played).most_common(1)
    orders = Counter(steps for steps in played if tuple(sorted(steps)) == cards)
    return [*orders.most_common(1)[0][0]] if count >= USUAL_SHARE * len(played) else []


def _is_lethal(trials: np.ndarray) -> np.ndarray:
    return (trials["won"] * trials["own"]).all(-1)


def _dies_now(trials: np.ndarray) -> np.ndarray:
    return trials["died"] * (trials["turns"] == 0)


def _scores(trials: np.ndarray) -> np.ndarray:
    """A critic may think little of a narrow escape, but it is better than none."""
    dies_now = _dies_now(trials).mean(1)
    return trials["value"].mean(1) + SURE_WIN_BONUS * _is_lethal(trials) - dies_now / 2


def _chance_after(run: slay.Run, trials: np.ndarray, networks: Networks, seed: int) -> float:
    """Of winning the run after this fight, as the best line tends to end it."""
    best = trials[_scores(trials).argmax()]
    lived, hp = best[best["died"] == 0], run.fight_state()["hp"]
    after = slay_advice.after_win(run, round(hp - lived["hp_lost"].mean()) if len(lived) else 1)
    if after.screen == "combat":
        chances, _ = networks.play_on(after, [()], range(WORLDS_OF_NEXT_FIGHT), seed, after.act)
        return float(chances.mean())
    return float(networks.win_chances([after])[0])


@dataclass(frozen=True)
class _Rated:
    option: Option
    #: By world: the share of `chance_after` that it keeps.
    kept: np.ndarray
    #: The critic's error in the mean of those.
    error: float
    chance_after: float
    rank: tuple[bool, float, float]

    def against(self, best: _Rated) -> Option:
        if self is best:
            return self.option
        gaps = best.kept - self.kept
        half = Z95 * math.hypot(gaps.std(ddof=1) / math.sqrt(len(gaps)), best.error, self.error)
        gap, scale = max(float(gaps.mean()), 0.0), self.chance_after
        return replace(
            self.option,
            behind=scale * gap,
            behind_ci95=(scale * (gap - half), scale * (gap + half)),
            tied=gap <= max(half, NEGLIGIBLE) and self.rank[0] == best.rank[0],
        )


def _rate(
    trials: np.ndarray, potions: list[int], ends_run: bool, chance_after: float
) -> dict[int, _Rated]:
    """The critic's values on the way tell how much of each fight's end was luck."""
    lived, goes_on = 1.0 - trials["died"], trials["turns"] > 0
    luck = np.where(goes_on, trials["worth"] - trials["value"], 0).astype(float)
    luck -= goes_on * (luck.sum() / max(goes_on.sum(), 1))
    best = _scores(trials).argmax()
    usual_worth = np.average(trials["worth"][best], weights=lived[best]) if lived[best].any() else 1
    thrift = LAST_THRIFT if ends_run else max(1 - chance_after, LEAST_THRIFT)
    unit = thrift / max(float(usual_worth), LEAST_THRIFT)
    after_low, after_high = chance_interval(log_odds_of(chance_after), CHANCE_ERROR)
    rated, sure_wins = {}, _is_lethal(trials)
    for at, own in enumerate(trials):
        count, is_lethal, is_exact = len(own), bool(sure_wins[at]), bool(own["exact"][0])
        survival = _less_luck(lived[at], luck[at])
        kept = unit * (lived[at] * own["worth"] - luck[at]) + (1 - thrift) * survival
        fight = float(np.clip(survival.mean(), 0, 1)) if lived[at].any() else 0.0
        low, high = (1.0, 1.0) if is_exact else wilson_interval(fight * count, count)
        chance = fight if ends_run else float(np.clip(chance_after * kept.mean(), 0, fight))
        share = chance / max(chance_after * fight, 1e-9) if fight else 1.0
        hp_loss = float(_less_luck(own["hp_lost"].astype(float), luck[at]).mean())
        hp_loss = float(np.clip(hp_loss, own["hp_lost"].min(), own["hp_lost"].max()))
        half = Z95 * float(own["hp_lost"].std(ddof=1)) / math.sqrt(count)
        ends = (low * after_low * share, min(high * after_high * share, high))
        option = Option(
            choice="",
            win_chance=chance,
            ci95=(low, high) if ends_run else (min(ends[0], chance), max(ends[1], chance)),
            fight_win_chance=fight,
            fight_ci95=(low, high),
            hp_loss=hp_loss,
            hp_loss_ci95=(hp_loss - half, hp_loss + half),
            lethal=is_lethal,
            dies=bool(_dies_now(own).all()),
        )
        if sure_wins.any():  # What the critic only hopes for must not outbid a sure win.
            kept = min(kept, (unit * own["worth"] + 1 - thrift) * lived[at], key=np.mean)
        score = float(kept.mean()) * bool(lived[at].any())
        score += unit * (-POTION_MARGIN * potions[at] or SURE_WIN_BONUS * is_lethal)
        rank = not option.dies, score, float(own["value"].mean())
        error = unit * CRITIC_ERROR * float(goes_on[at].mean())
        rated[at] = _Rated(option, kept, error, chance_after, rank)
    return rated


def _less_luck(figures: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """The same mean with less noise: `luck` is a control variate, trusted less in few worlds."""
    spread = float(luck.var()) * (1 + MOST_WORLDS / len(luck))
    slope = float(np.cov(figures, luck, ddof=0)[0, 1]) / spread if spread > 1e-9 else 0.0
    return figures - slope * luck


def _at_most(option: Option, ceiling: float) -> Option:
    chance = min(option.win_chance, ceiling)
    return replace(option, win_chance=chance, ci95=(min(option.ci95[0], chance), option.ci95[1]))
