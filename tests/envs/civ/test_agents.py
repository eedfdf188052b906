"""The built-in agents' strength, and the stored playthroughs that freeze their play.

After a deliberate change of the rules, `python -m tests.envs.civ.test_agents` stores them anew.
"""

import json
import zlib
from pathlib import Path

import gymnasium as gym
import pytest

import evaluation
from envs.civ import ORDERS
from envs.civ.decode import GAMES, TARGETED, place
from evaluation import evaluate

PLAYTHROUGHS = {"duel": (7, ["mcts", "heuristic"], 200), "five": (7, ["mcts", *["random"] * 4], 12)}
SHOWN_EVERY = 50
#: Of every action of 20 duels between `mcts` and each agent. Trained policies are measured against
#: this very player, so it changes only with a new env id.
FROZEN = {"heuristic": 106958798, "random": 3263562709}
TEST_SEED = 1 << 63
#: The same in other seatings, on other seeds and in shorter games: agents, seeds, turns, checksum.
FROZEN_SEATINGS = [
    (["mcts", "mcts"], range(100, 110), 200, 3424194151),
    (["heuristic", "mcts"], range(TEST_SEED, TEST_SEED + 30), 60, 942068609),
    (["mcts", "heuristic", "mcts", "random", "heuristic"], range(2), 80, 555405022),
    *(
        pytest.param(*seating, marks=pytest.mark.slow)
        for seating in [
            (["mcts", "mcts"], range(1000, 1060), 200, 2120617119),
            (["mcts", "heuristic"], range(TEST_SEED + 100, TEST_SEED + 200), 200, 2997261930),
            (["mcts"] * 5, range(10, 12), 200, 3143314108),
        ]
    ),
]


def playthrough(seed, agents, turns):
    game, lines, shown = GAMES[len(agents)](seed, turns), [], 0
    while not game.over:
        if game.turn > shown:
            lines.append(game.text(game.seat))
            shown += SHOWN_EVERY
        piece, order, tile = action = game.agent_action(agents[game.seat])
        target = f" {place(game, tile)}" if ORDERS[order] in TARGETED else ""
        name = game.pieces()[piece].partition(" (")[0]
        lines.append(f"{game.turn} seat {game.seat}, {name}: {ORDERS[order]}{target}")
        game.step(action)
    return "\n".join([*lines, game.text(0), ""])


def stored(name):
    return Path(__file__).with_name(f"playthrough_{name}.txt")


def duels(agent, opponent, games):
    """The agent's wins, in alternate seats, and a checksum of every action."""
    wins = checksum = 0
    for seed in range(games):
        game, seat = GAMES[2](seed), seed % 2
        while not game.over:
            action = game.agent_action(agent if game.seat == seat else opponent)
            checksum = zlib.crc32(bytes(action), checksum)
            game.step(action)
        wins += game.outcome(seat) == 1
    return wins, checksum


@pytest.mark.parametrize("name", PLAYTHROUGHS)
def test_a_game_goes_as_its_stored_playthrough(name):
    assert playthrough(*PLAYTHROUGHS[name]).splitlines() == stored(name).read_text().splitlines()


@pytest.mark.parametrize("opponent", FROZEN)
def test_mcts_is_frozen(opponent):
    assert duels("mcts", opponent, 20)[1] == FROZEN[opponent]


@pytest.mark.parametrize(("agents", "seeds", "turns", "frozen"), FROZEN_SEATINGS)
def test_mcts_is_frozen_in_any_seating(agents, seeds, turns, frozen):
    checksum = 0
    for seed in seeds:
        game = GAMES[len(agents)](seed, turns)
        while not game.over:
            action = game.agent_action(agents[game.seat])
            checksum = zlib.crc32(repr(action).encode(), checksum)
            game.step(action)
    assert checksum == frozen


def test_the_heuristic_beats_random():
    assert duels("heuristic", "random", 200)[0] >= 0.95 * 200


def test_the_expert_beats_the_heuristic():
    assert duels("expert", "heuristic", 100)[0] >= 0.8 * 100


@pytest.mark.parametrize(
    "agent", ["random", "heuristic", pytest.param("mcts", marks=pytest.mark.slow)]
)
def test_neither_seat_is_favoured(agent):
    wins = 0
    for seed in range(300):
        game = GAMES[2](seed)
        while not game.over:
            game.step(game.agent_action(agent))
        wins += game.outcome(0) == 1
    assert 0.42 <= wins / 300 <= 0.58


@pytest.mark.slow
def test_mcts_beats_the_heuristic():
    assert duels("mcts", "heuristic", 400)[0] >= 0.6 * 400


@pytest.mark.parametrize("env_id", ["civ/Duel-v0", "civ/FivePlayer-v0"])
def test_the_pretrained_policy_beats_random_from_observations_and_flat_masks(env_id):
    env = gym.make(env_id, strict=True, max_turns=60)
    bot = evaluation.load_agent("pretrained", env=env)
    observation, done = env.reset(seed=1)[0], False
    while not done:
        observation, _, done, _, info = env.step(bot(observation, env.action_masks()))
    assert info["outcome"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "games", "least"), [("civ/Duel-v0", 200, 0.8), ("civ/FivePlayer-v0", 50, 0.5)]
)
def test_the_pretrained_policy_beats_mcts(env_id, games, least, capsys):
    flags = ["--model-path", "pretrained", "--opponent", "mcts", "--episodes", str(games)]
    evaluate.main(["--env", env_id, *flags])
    assert json.loads(capsys.readouterr().out)["win_rate"] >= least


if __name__ == "__main__":
    for name, setup in PLAYTHROUGHS.items():
        stored(name).write_text(playthrough(*setup))
