"""Plays Connect Four against OpenSpiel's MCTS bot, from random openings, with both colours."""

from dataclasses import dataclass

import numpy as np

from envs.agents.loading import as_agent
from envs.registry import make_batch
from envs.seeds import SeedRange, draw_seeds
from evaluation.arena import Arena, Observer
from evaluation.intervals import wilson_interval
from harnesses import kinds
from harnesses.command import SUCCESS, flag, parse_flags, print_result, run_command
from harnesses.servers.open_spiel import OpenSpielGame

ENV = "connect_four/Duel-v0"


@dataclass(frozen=True)
class Match:
    """Plays Connect Four against OpenSpiel's MCTS bot. A draw is half a point."""

    agent: str = flag("search+budget=200", kinds.text("AGENT"), "Ours.", positional=True)
    openings: int = flag(150, kinds.count(), "Each is played twice, with the colours swapped.")
    opening_moves: int = flag(2, kinds.count(0, 6), "The random discs that start a game.")
    simulations: int = flag(1000, kinds.count(2), "The bot's, for each move.")
    seed: int = flag(0, kinds.count(0), "Picks the test seeds.")


class OpenSpiel(Observer):
    """Follows each game in OpenSpiel's own rules, deals its opening, and plays the bot's seat."""

    def __init__(self, match, seeds):
        self.games = [OpenSpielGame("connect_four", match.simulations) for _ in seeds]
        for game, seed in zip(self.games, seeds.tolist(), strict=True):
            game.reset(seed, {})
        self.openings = np.random.default_rng(seeds).integers(7, size=(len(seeds), 6))
        self.openings = self.openings[:, : match.opening_moves]

    def choose(self, decisions):
        return np.array([[self.games[slot].suggest("mcts")] for slot in decisions.slots])

    def before_step(self, arena, actions):
        for slot in np.flatnonzero(arena.playing):
            game, step = self.games[slot], arena.steps[slot]
            if step < self.openings.shape[1]:
                actions[slot] = self.openings[slot, step]
            game.act(int(actions[slot, game.seat, 0]))


def play_match(match):
    seeds, results = draw_seeds(SeedRange.TEST, match.seed, match.openings), []
    for seat in (0, 1):
        with make_batch(ENV, len(seeds)) as batch:
            bot = OpenSpiel(match, seeds)
            agents = [as_agent(match.agent, batch, ENV, greedy=True), bot]
            for _ in Arena(batch, agents[::-1] if seat else agents, [bot]).play(seeds):
                pass
        results += [game.result()[seat] for game in bot.games]
    won, drawn, lost = map(results.count, (1, 0, -1))
    points, games = won + drawn / 2, len(results)
    # Wilson's interval is a little too wide where there are draws.
    share = {"points": points / games, "ci95": wilson_interval(points, games)}
    return {"agent": match.agent, "games": games, "won": won, "drawn": drawn, "lost": lost} | share


def main():
    print_result(play_match(parse_flags(Match, "tests.training.alphazero.against_mcts")))
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
