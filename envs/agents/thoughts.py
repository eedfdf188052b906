"""What a policy or the tree search made of a move, for a replay."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence

import numpy as np

from envs.agents.policies import ExportBot
from envs.agents.search import TreeSearchBot
from envs.batch import SEARCH, Batch
from envs.masks import forced_actions, is_legal, split_mask
from envs.search import Found
from envs.spec import Spec
from envs.story import Teller, Thought

TOP_MOVES = 5
#: How many actions are named, where several can be one move.
MAX_EQUAL_ACTIONS = 64
#: Beam width where one component depends on another. Otherwise `count` is enough to be exact.
DEPENDENT_BEAM = 64
POLICY_TOP, POLICY_VALUE = "The policy's probabilities", "Return that the policy expects"
SEARCH_TOP, SEARCH_VALUE = "The search's preference", "Return that the search expects"


def usual_thought(
    teller: Teller, agent: object, seat: int, action: np.ndarray, memory: np.ndarray | None = None
) -> Thought:
    """Between the choice of `action` and its step. `memory` is the seat's, from before it chose."""
    if isinstance(agent, ExportBot) and not agent.layout_in(teller.batch):
        return _of_policy(teller, agent, seat, action, np.zeros(0) if memory is None else memory)
    if isinstance(agent, TreeSearchBot) and (latest := agent.take_latest(seat)):
        return _of_search(teller, seat, action, agent.settings(teller.batch).rivals, *latest)
    return Thought()


def _of_policy(
    teller: Teller, agent: ExportBot, seat: int, action: np.ndarray, memory: np.ndarray
) -> Thought:
    spec, out, size = teller.batch.spec, teller.batch.buffers, agent.memory_size
    fields = {name: array[:1, seat] for name, array in out.observations.items()}
    own = np.pad(memory, (0, size))[None, :size].astype(np.float32)
    scores, returns = agent.assess(fields, out.masks[:1, seat], own if size else None)
    thought = Thought(value=float(returns[0]), value_name=POLICY_VALUE)
    values, reals = np.split(action, [len(spec.components)])
    if len(values):
        count = MAX_EQUAL_ACTIONS if teller.has_equal_moves else TOP_MOVES
        actions, chances, _ = likeliest(spec, scores[0], values.astype(int), count)
        if len(reals):
            actions = np.hstack([actions, np.tile(reals, (len(actions), 1))])
        thought.top, thought.top_name = _merged(teller, seat, actions, chances, action), POLICY_TOP
    return thought


def _of_search(
    teller: Teller, seat: int, action: np.ndarray, rivals: str, found: Found, row: int
) -> Thought:
    moves, shares = (array[row, : found.counts[row]] for array in (found.moves, found.policy))
    best = np.argsort(-shares, kind="stable")
    best = best[: MAX_EQUAL_ACTIONS if teller.has_equal_moves else TOP_MOVES]
    kept = np.union1d(best, np.flatnonzero((moves == action).all(axis=1)))
    top = _merged(teller, seat, moves[kept], shares[kept], action)
    script = rivals if rivals in teller.batch.agents and rivals != SEARCH else None
    sides = [side.name for side in teller.sides()]
    line = _line_names(teller.batch, found.line(row), sides, script)
    return Thought(top, SEARCH_TOP, float(found.values[row]), SEARCH_VALUE, line=line)


def _merged(
    teller: Teller, seat: int, actions: np.ndarray, shares: np.ndarray, played: np.ndarray
) -> list[tuple[str, float]]:
    """The best moves, and the one that was played, each with the shares of all its actions."""
    totals: Counter[str] = Counter()
    for action, share in zip(actions, shares.tolist(), strict=True):
        totals[teller.move_name(seat, action)] += share
    ranked, own = totals.most_common(), teller.move_name(seat, played)
    return [move for place, move in enumerate(ranked) if place < TOP_MOVES or move[0] == own]


def _line_names(
    batch: Batch, line: Sequence[tuple[int, list[int]]], sides: Sequence[str], script: str | None
) -> list[str]:
    """A move is named in its own position, so the line is played in a copy, as far as it can be.

    A line leaves out the moves of the `script` that the search took the other seats to be.
    """
    spec, plies, names = batch.spec, deque(line), list[str]()
    with batch.copy() as twin:
        out = twin.buffers
        while plies and not out.ended[0]:
            is_forced, actions = forced_actions(spec, out.masks[0])
            choosing = set(np.flatnonzero(out.acting[0] & ~is_forced).tolist())
            while plies and plies[0][0] in choosing:
                seat, actions[seat] = plies.popleft()
                if not is_legal(spec, out.masks[:1, seat], actions[None, seat])[0]:
                    return names
                who = f"{sides[seat]}: " if spec.seats > 1 else ""
                names.append(who + twin.action_name(0, seat, actions[seat]))
                choosing.remove(seat)
            for seat in sorted(choosing):
                if not (script and plies) or seat == line[0][0]:
                    return names
                actions[seat] = twin.agent_actions(script)[0, seat]
                names.append(f"{sides[seat]}: {twin.action_name(0, seat, actions[seat])}")
            twin.step(actions[None])
    return names


def likeliest(
    spec: Spec, scores: np.ndarray, played: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The best actions [place, component], their chances, and the place of `played` among them.

    `scores` are one row's logits by mask bit. `played` is added at the end if it is not among them.
    """
    width = DEPENDENT_BEAM if spec.depends_on else count
    # Row 0 follows `played`, and the others are the beam.
    actions, totals = np.stack([played, played]).astype(np.int64), np.zeros(2)
    for component, logits in enumerate(split_mask(spec, scores.astype(np.float64))):
        if np.count_nonzero(logits > -np.inf) == 1:
            continue
        if (earlier := spec.depends_on.get(component)) is not None:
            starts = spec.mask_tables[component] + actions[:, earlier] * len(logits)
            logits = logits + scores[starts[:, None] + np.arange(len(logits))]
        shifted = logits - logits.max(axis=-1, keepdims=True)
        longer = totals[:, None] + shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
        beam = longer[1:].ravel()
        legal = np.flatnonzero(beam > -np.inf)
        kept = legal[np.argsort(-beam[legal], kind="stable")[:width]]
        rows, values = np.divmod(kept, longer.shape[1])
        actions = actions[np.append(0, rows + 1)]
        actions[1:, component] = values
        totals = np.append(longer[0, played[component]], beam[kept])
    shown = list(range(1, min(count + 1, len(actions))))
    same = [place for place, row in enumerate(shown) if (actions[row] == played).all()]
    shown += [] if same else [0]
    return actions[shown], np.exp(totals[shown]), same[0] if same else len(shown) - 1
