"""A match under Kaggle's conditions, in its engine or ours, as a batch for the arena."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from typing import Any

import numpy as np
from _sparring_native import orbit as native
from gymnasium import spaces

from envs.agents.bots import RANDOM, Bot, BuiltInBot, RandomBot
from envs.agents.functions import FunctionProgram
from envs.agents.policies import ExportBot
from envs.agents.programs import Program
from envs.agents.protocol import Agent, Decisions, choose_by_seat
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.buffers import Buffers
from envs.conformance import Difference, first_difference
from envs.errors import SparringError
from envs.masks import FIRST_HAND_OVER
from envs.matches import OFFICIAL, Conditions, Match, Seat
from envs.orbit.conformance import compare_states
from envs.orbit.deployed.observations import GARRISON, NEUTRAL, OWNER, SHIPS
from envs.orbit.game import Game, Turn
from envs.orbit.kaggle import DUEL, require_engine
from envs.orbit.players import AgentPlayer, kaggle_agent
from envs.orbit.programs import ProgramBot
from envs.registry import make_batch
from envs.spec import Spec
from harnesses.kaggle import engine
from harnesses.kaggle.turns import OVERAGE_SECONDS, Competitor, Mover, timed
from harnesses.programs import Fault, Patience

#: A lost planet was left undefended if the ships that left it this recently would have held it.
RECENT_TURNS = 15
FIGURES = (
    "launches",
    "ships_launched",
    "moves_ignored",
    "ships_lost_in_sun",
    "ships_lost_off_board",
    "ships_lost_with_comets",
    "neutral_planets_won",
    "enemy_planets_won",
    "planets_lost",
    "planets_left_undefended",
    "planets_at_end",
)


def check_agent(agent: Agent, conditions: Conditions) -> None:
    """Raises if the agent cannot play a match under these conditions."""
    if conditions.uses_official:
        require_engine()
    if not isinstance(agent, ProgramBot):
        _kaggle_form(agent, 0, DUEL)


@contextmanager
def open_match(
    env_id: str, agents: Sequence[Agent], match: Match, conditions: Conditions
) -> Iterator[tuple[Batch, Sequence[Agent]]]:
    """The batch and the agents by seat with which the arena fills in `match`."""
    # An agent file's own seed must not give away the game's.
    rng, shared = random.Random(f"agents {match.seed}"), native.PythonRandom(match.seed)
    with ExitStack() as stack:
        shadow = None
        if conditions.crosscheck and all(map(_is_repeatable, agents)):
            shadow = _Shadow(stack.enter_context(make_batch(env_id, 1)), agents, match.seed)
        batch = MatchBatch(match, conditions, shadow)
        stack.enter_context(engine.global_seed(match.seed))
        movers = (_mover(agent, env_id, batch, rng.getrandbits(32), shared) for agent in agents)
        competitors = [
            Competitor(stack.enter_context(mover), _overage(agent, conditions))
            for agent, mover in zip(agents, movers, strict=True)
        ]
        yield batch, [_Competitors(batch, competitors)] * len(agents)


def _overage(agent: Agent, conditions: Conditions) -> float:
    own = agent.timeout if isinstance(agent, Program) else None
    return own or (OVERAGE_SECONDS if conditions.overage is None else conditions.overage)


def _mover(
    agent: Agent, env_id: str, batch: MatchBatch, seed: int, shared: native.PythonRandom
) -> AbstractContextManager[Mover]:
    """`seed` is the agent's own. All `random` agents draw from one generator, as Kaggle's do."""
    if isinstance(agent, ProgramBot):
        return _hosted(agent, seed)
    if isinstance(agent, FunctionProgram):
        return _called(AgentPlayer(agent, seed, env_id))
    name = agent.name if isinstance(agent, BuiltInBot | RandomBot) else None
    if name not in engine.AGENTS:
        return nullcontext(timed(_kaggle_form(agent, seed, env_id)))
    if batch.official or not (game := batch.native):
        return nullcontext(timed(engine.rules().agents[name]))
    if name == RANDOM:
        return nullcontext(timed(lambda seen: game.state.random_action(seen["player"], shared)))
    return nullcontext(timed(lambda seen: game.state.starter_action(seen["player"])))


@contextmanager
def _hosted(agent: ProgramBot, seed: int) -> Iterator[Mover]:
    with closing(agent.start(Patience())) as host:
        host.new_game(seed)
        yield host.competitor.move


@contextmanager
def _called(player: AgentPlayer) -> Iterator[Mover]:
    def move(observation: dict[str, Any]) -> Any:
        moves = player(observation)
        for forfeit in player.streams.forfeits.values():
            raise Fault(forfeit.reason)
        return moves

    with closing(player.streams):
        yield timed(move)


def _kaggle_form(agent: Agent, seed: int, env_id: str) -> Any:
    if isinstance(agent, Bot) and type(agent).to_kaggle_agent is not Bot.to_kaggle_agent:
        return agent.to_kaggle_agent(seed)
    return kaggle_agent(agent, seed, env_id)


class _Competitors:
    """Takes each seat's turn on Kaggle's clock, and hands its moves to the `MatchBatch`."""

    follows_mask = True

    def __init__(self, batch: MatchBatch, competitors: Sequence[Competitor]) -> None:
        self._batch, self._competitors = batch, competitors
        self._hand_overs = np.full((len(competitors), 1), FIRST_HAND_OVER, np.uint16)

    def choose(self, decisions: Decisions) -> np.ndarray:
        batch = self._batch
        for index in decisions.seats.tolist():
            competitor, seat = self._competitors[index], batch.match.seats[index]
            batch.moves[index] = competitor.take_turn({**batch.observation, "player": index})
            seat.forfeit, seat.slowest_turn = competitor.forfeit, competitor.slowest_turn
            seat.overage_used = competitor.overage_used
        return self._hand_overs[: len(decisions.seats)]


class MatchBatch(Batch):
    """One game in the engine that decides it, with the other engine beside it if that is needed.

    The arena's actions are placeholders: a step plays each seat's `moves`. A seat that forfeits
    stops moving and comes last, whatever it holds.
    """

    def __init__(self, match: Match, conditions: Conditions, shadow: _Shadow | None) -> None:
        players, self.slots = len(match.seats), 1
        self.spec = Spec(spaces.Box(0, 0, (0,)), spaces.Discrete(1), players, hand_overs=1)
        self.buffers = Buffers.allocate(self.spec, 1)
        self.match, self._conditions, self._shadow = match, conditions, shadow
        self.moves: list[list[Any]] = [[] for _ in match.seats]
        self._inspector = Inspector(match.seats) if conditions.inspect else None
        self.official = self.native = None
        if conditions.uses_official:
            self.official = engine.OfficialGame(match.seed, players)
        if conditions.engine != OFFICIAL or conditions.crosscheck or conditions.inspect:
            self.native = Game.start(match.seed, players)
        deciding = self.official if conditions.engine == OFFICIAL else self.native
        assert deciding is not None
        self._game: engine.OfficialGame | Game = deciding
        self.observation = self._game.observation()

    def reset(
        self,
        where: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self._compare()
        self.buffers.acting[:] = True

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        match, out = self.match, self.buffers
        out.acting[0] = playing = [seat.forfeit is None for seat in match.seats]
        goes_on = sum(playing) > 1 and not match.difference
        if goes_on:
            try:
                self._play_turn()
            except SparringError as error:
                match.failure = str(error)
        if match.failure or match.difference:
            out.truncated[:] = out.game_over[:] = True
        elif self._game.over or not goes_on:
            out.terminated[:] = out.game_over[:] = True
            _rank(match.seats, self.observation)

    def _play_turn(self) -> None:
        turn = self.native.step(self.moves) if self.native else None
        if self.official:
            self.official.step(self.moves)
        before, self.observation = self.observation, self._game.observation()
        self.match.turns += 1
        if self._inspector and turn:
            self._inspector.watch(before, self.moves, turn, self.observation)
        self._compare()
        if self._shadow and self.buffers.acting.all() and not self.match.difference:
            self.match.difference = self._shadow.follow(self.observation)

    def _compare(self) -> None:
        if self._conditions.crosscheck and self.official and self.native:
            self.match.difference = compare_states(self.official, self.native)


def _rank(seats: Sequence[Seat], observation: dict[str, Any]) -> None:
    """Kaggle pays every seat that ties for the most ships as a winner. Here that is a draw."""
    ships = {index: 0 for index, seat in enumerate(seats) if not seat.forfeit}
    for rows, column in (("planets", GARRISON), ("fleets", SHIPS)):
        for row in observation[rows]:
            if row[OWNER] in ships:
                ships[row[OWNER]] += row[column]
    leaders = [index for index in ships if ships[index] == max(ships.values())]
    for index, seat in enumerate(seats):
        seat.outcome = int(len(leaders) == 1) if index in leaders else -1


def _is_repeatable(agent: Agent) -> bool:
    """Whether it is sure to choose in the env as it does in a match."""
    return isinstance(agent, BuiltInBot | RandomBot) or (type(agent) is ExportBot and agent.greedy)


class _Shadow:
    """Plays the match again in the training env, to check that each agent acts alike in both."""

    def __init__(self, batch: Any, agents: Sequence[Agent], seed: int) -> None:
        self._batch, self._agents = batch, agents
        self._streams = Streams(1, len(agents), Purpose.SHADOW)
        batch.reset(seeds=np.array([seed], np.uint64))

    def follow(self, observation: dict[str, Any]) -> Difference | None:
        """Plays a turn from the env's own observations, and compares its game with the match's."""
        batch = self._batch
        batch.step(choose_by_seat(self._agents, batch, batch.buffers.acting, self._streams))
        found = batch.game(0).observation()
        return first_difference(observation, found, observation["step"] - 1, "the env's game")


class Inspector:
    """Explains each seat's play from the board, by filling in its `figures` and `mistakes`."""

    def __init__(self, seats: Sequence[Seat]) -> None:
        self._seats = seats
        #: By planet: the (step, ships) of each launch under its present owner.
        self._departures: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for seat in seats:
            seat.figures = dict.fromkeys(FIGURES, 0)

    def watch(
        self,
        before: dict[str, Any],
        actions: Sequence[list[Any]],
        turn: Turn,
        after: dict[str, Any],
    ) -> None:
        for seat, action, launches in zip(self._seats, actions, turn.launches, strict=True):
            seat.figures["launches"] += len(launches)
            seat.figures["moves_ignored"] += len(action) - len(launches)
            for planet, ships in launches:
                seat.figures["ships_launched"] += ships
                self._departures[planet].append((before["step"], ships))
        self._count_lost_ships(before["planets"], turn, len(after["planets"]))
        for planet, (was, now) in enumerate(zip(before["planets"], after["planets"], strict=False)):
            if was[OWNER] != now[OWNER]:
                self._note_capture(planet, was[OWNER], now, after["step"])
        owners = [planet[OWNER] for planet in after["planets"]]
        for index, seat in enumerate(self._seats):
            seat.figures["planets_at_end"] = owners.count(index)

    def _count_lost_ships(self, planets: list[list[Any]], turn: Turn, remaining: int) -> None:
        for landing in turn.landings:
            figures = self._seats[landing.owner].figures
            if landing.place == native.IN_SUN:
                figures["ships_lost_in_sun"] += landing.ships
            elif landing.place == native.OFF_BOARD:
                figures["ships_lost_off_board"] += landing.ships
            elif landing.place >= remaining:
                figures["ships_lost_with_comets"] += landing.ships
        for comet, row in enumerate(planets[remaining:], remaining):
            self._departures.pop(comet, None)
            if row[OWNER] != NEUTRAL:
                saved = sum(ships for source, ships in turn.launches[row[OWNER]] if source == comet)
                self._seats[row[OWNER]].figures["ships_lost_with_comets"] += row[GARRISON] - saved

    def _note_capture(self, planet: int, loser: int, now: list[Any], step: int) -> None:
        kind = "neutral" if loser == NEUTRAL else "enemy"
        self._seats[now[OWNER]].figures[f"{kind}_planets_won"] += 1
        recent = [
            each for each in self._departures.pop(planet, ()) if step - each[0] <= RECENT_TURNS
        ]
        if loser == NEUTRAL:
            return
        seat, sent = self._seats[loser], sum(ships for _, ships in recent)
        seat.figures["planets_lost"] += 1
        if sent >= now[GARRISON]:
            seat.figures["planets_left_undefended"] += 1
            seat.mistakes.append(
                f"turn {step}: lost planet {planet} by {now[GARRISON]}, "
                f"having sent {sent} away since turn {recent[0][0]}"
            )
