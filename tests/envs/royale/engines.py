"""Real engines that start from a scene, or whose reports are tampered with."""

import json

import numpy as np

from envs.registry import make_batch
from envs.royale import ENV_ID, cards, engine

TILE = 18_000
HOG = "Hog Rider,Musketeer,Cannon,Ice Golem,Skeletons,Ice Spirit,Fireball,The Log"
#: Engines are slow to make.
_spare = []


class Staged:
    def __init__(self, spawns, edit):
        self._real = _spare.pop() if _spare else engine.battle_maker()()
        self._spawns, self._edit = spawns, edit

    def reset(self, seed, decks, shuffle, *rest):
        self._real.reset(seed, decks, shuffle, 100, [10_000, 10_000], None, self._spawns, *rest[4:])

    def state_json(self):
        state = json.loads(self._real.state_json())
        return self._edit(state) or json.dumps(state, separators=(",", ":")).encode()

    def __getattr__(self, name):
        return getattr(self._real, name)

    def __del__(self):
        _spare.append(self._real)


def staged(units=(), edit=lambda state: None, seed=0, env=ENV_ID, **options):
    """A batch just after the opening pause, with full elixir and (seat, card, x, y) in tiles.

    `edit` may change each state that the engine reports, or return other bytes in its place.
    """
    spawns = [
        (seat, cards.find_card(name).id, int(x * TILE), int(y * TILE), -1)
        for seat, name, x, y in units
    ]
    with cards.hosting(lambda: Staged(spawns, edit)):
        batch = make_batch(env, 1, **options)
    batch.reset(seeds=np.array([seed]))
    return batch
