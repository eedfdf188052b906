"""RoyaleGym's scripted players, run by the installed package on this env's masks."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from envs.agents.bots import Bot, ScriptBot
from envs.errors import SparringError
from envs.extras import require_extra
from envs.royale.schema import COLUMNS, FIRST_ABILITY, HAND_SIZE, ROWS
from envs.spec import ACTION_MASK, MASK_PLANES

PACKAGE = EXTRA = "royalegym"
#: Their names in RoyaleGym's `ladder()`. Each reads only the mask, which is the same in both envs.
NAMES = ("patient", "push", "defend", "first-affordable")


class OnTheMask:
    """Shows a script the part of RoyaleGym's observation that it reads."""

    def __init__(self, name: str) -> None:
        require_extra(PACKAGE, EXTRA, f"The agent {name}")
        from royalegym import ladder

        self._name, self._script = name, dict(ladder())[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnTheMask, (self._name,)

    def act(self, observation: Any, mask: Any, rng: np.random.Generator) -> int:
        if mask is None:
            raise SparringError("RoyaleGym's scripts need the mask. Call bot(observation, mask).")
        mask = np.asarray(mask, np.int8)[:FIRST_ABILITY]
        seen = {ACTION_MASK: mask, MASK_PLANES: mask[1:].reshape(HAND_SIZE, ROWS, COLUMNS)}
        return int(self._script.act(seen, mask, rng))


def load_script(name: str, env_id: str) -> Bot:
    return ScriptBot(OnTheMask(name))


AGENTS = {name: partial(load_script, name) for name in NAMES}
