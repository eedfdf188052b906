"""Exact measures of a saved policy in games that are solved."""

import functools
import sys

import numpy as np

from evaluation import load_agent

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
EMPTY = (0,) * 9


def chances(path, fields, legal):
    """[position, action], as the policy samples them."""
    masks = np.packbits(legal, axis=1, bitorder="little")
    scores = load_agent(path).policy.scores(fields, masks).astype(np.float64)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@functools.cache
def moves(board):
    """By cell: the next board. A board has 1 for the marks of the player to move, and -1."""
    if is_lost(board):
        return {}
    free = (cell for cell in range(9) if not board[cell])
    return {cell: tuple(-1 if at == cell else -board[at] for at in range(9)) for cell in free}


def is_lost(board):
    return any(all(board[cell] == -1 for cell in line) for line in LINES)


@functools.cache
def value(board):
    return max((-value(after) for after in moves(board).values()), default=-is_lost(board))


def tic_tac_toe_losses(path):
    """The shares lost to a perfect player that breaks ties at random, by each way and seat."""
    boards = [EMPTY]
    for _ in range(8):
        boards = list({EMPTY, *(after for board in boards for after in moves(board).values())})
    boards = [board for board in boards if moves(board)]
    cells = np.array(boards)
    planes = np.stack([cells == 1, cells == -1], axis=-1).reshape(-1, 3, 3, 2).astype(np.int8)
    sampled = chances(path, {"observation": planes}, cells == 0)

    def losses(table):
        policy = dict(zip(boards, table, strict=True))

        @functools.cache
        def lost(board, is_ours):
            if not moves(board):
                return float(is_ours and is_lost(board))
            if is_ours:
                return sum(policy[board][c] * lost(b, False) for c, b in moves(board).items())
            best = [after for after in moves(board).values() if -value(after) == value(board)]
            return np.mean([lost(after, True) for after in best])

        return [float(lost(EMPTY, is_first)) for is_first in (True, False)]

    return {"sampled": losses(sampled), "greedy": losses(np.eye(9)[sampled.argmax(axis=1)])}


def open_spiel(game):
    """The settings that train on it through the server."""
    command = [sys.executable, "-m", "harnesses.servers.open_spiel", game]
    return {"env": "harness/Game-v0", "env_args": {"command": command}}


def exploitability(path, name):
    """OpenSpiel's own measure, of the policy as it samples."""
    import pyspiel
    from open_spiel.python.algorithms import exploitability
    from open_spiel.python.policy import TabularPolicy

    game = pyspiel.load_game(name)
    policy = TabularPolicy(game)
    seats = np.eye(game.num_players(), dtype=np.uint8)
    fields = {
        "state": np.array([each.information_state_tensor() for each in policy.states], np.float32),
        "seat": seats[[each.current_player() for each in policy.states]],
    }
    policy.action_probability_array[:] = chances(path, fields, policy.legal_actions_mask != 0)
    return float(exploitability.exploitability(game, policy))
