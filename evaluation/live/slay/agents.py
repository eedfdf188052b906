"""Who makes the bot's decisions: the search, a heuristic or a trained policy."""

from __future__ import annotations

import ctypes
import importlib.util
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envs.errors import SparringError, one_line, whole_number
from envs.library import find_library, library_name
from harnesses.kinds import expand_home
from harnesses.slay.bot import Chooser
from harnesses.slay.characters import CLASSES, IRONCLAD
from harnesses.slay.connection import tell
from harnesses.slay.mirror import Mirror, Need

if TYPE_CHECKING:
    from envs.agents.runtime import Model
    from envs.slay.leaves import Leaves

ROOT = Path(__file__).resolve().parents[3]
HEURISTIC, PRETRAINED, SEARCH = "heuristic", "pretrained", "search"
INSTALL = f"{sys.executable} -m pip install numpy onnxruntime"


@dataclass(frozen=True)
class Role:
    #: Its flag, and its folder among the policy assets.
    name: str
    env_id: str
    #: The Ironclad's. Another character's folder has its name added.
    pretrained: Path
    #: The first is the default.
    built_in: tuple[str, ...]

    def pretrained_for(self, character: str) -> Path:
        ending = "" if character == IRONCLAD else f"_{character}"
        return self.pretrained.with_name(self.pretrained.name + ending)


ROLES = {
    Need.COMBAT: Role(
        "combat", "slay/Combat-v2", ROOT / "envs/slay/pretrained", (SEARCH, PRETRAINED, HEURISTIC)
    ),
    Need.MACRO: Role(
        "macro", "slay/Run-v4", ROOT / "envs/slay/pretrained_run", (PRETRAINED, HEURISTIC)
    ),
}


def library_path() -> Path:
    """A Python that Sparring is not installed in looks beside the sources."""
    name = library_name("slay")
    try:
        return find_library("slay")
    except FileNotFoundError:
        for folder in ("", ".venv/lib/*/site-packages/", ".venv/Lib/site-packages/"):
            for path in sorted(ROOT.glob(folder + name)):
                return path
    raise SparringError(f"{name} is missing. Install Sparring, or name the file with --library.")


def agent_name(need: Need, given: str | None, assets: Path | None) -> str:
    """A name that loads the same agent from any folder. `given` wins over the policy assets."""
    role = ROLES[need]
    from_assets = _find_asset(role, assets) if assets else None
    name = given or from_assets or role.built_in[0]
    if name in role.built_in or (SEARCH in role.built_in and name.startswith(f"{SEARCH}+")):
        return name
    path = expand_home(name).absolute()
    if not path.exists():
        raise SparringError(
            f"--{role.name} is {name!r}, and there is nothing at {path}. Use "
            f"{', '.join(role.built_in)} or the path of a run or an export."
        )
    return str(path)


def agent_names(combat: str | None, macro: str | None, assets: Path | None) -> dict[Need, str]:
    """Where the search fights, it looks ahead between fights too, with the same budget."""
    fighter = agent_name(Need.COMBAT, combat, assets)
    searches = fighter.startswith(SEARCH)
    if macro == SEARCH or (searches and macro == fighter):
        if not searches:
            raise SparringError(
                f"--macro {SEARCH} chooses for the search's fights. Leave out --combat, or use "
                f"--macro {PRETRAINED}."
            )
        return {Need.COMBAT: fighter, Need.MACRO: fighter}
    chooser = agent_name(Need.MACRO, macro, assets)
    is_default = macro is None and chooser == PRETRAINED
    return {Need.COMBAT: fighter, Need.MACRO: fighter if searches and is_default else chooser}


def load_agent(
    need: Need, name: str, character: str, library: ctypes.CDLL, seconds: float
) -> Chooser:
    """`name` is from `agent_names`. A search stops after `seconds`."""
    if name == HEURISTIC:
        return Mirror.heuristic_action
    if not name.startswith(SEARCH):
        return _PolicyChooser(_policy(need, name, character, library)[1], need)
    budget = _budget(name, library)
    if need == Need.MACRO:
        network, tower = (
            _leaves(need, character, library),
            _leaves(Need.COMBAT, character, library).tower,
        )
        return lambda mirror: mirror.look_ahead_action(budget, network, tower)
    if not all(map(importlib.util.find_spec, ("numpy", "onnxruntime"))):
        tell(f"warning: the search is much weaker without its policy. Run `{INSTALL}`.")
        return lambda mirror: mirror.search_action(budget, seconds)
    leaves = _leaves(need, character, library)
    return lambda mirror: mirror.search_action(
        budget, seconds, leaves, leaves.weights, leaves.tower
    )


def _policy(
    need: Need, name: str, character: str, library: ctypes.CDLL
) -> tuple[dict[str, Any], Model]:
    role = ROLES[need]
    path = role.pretrained_for(character) if name == PRETRAINED else Path(name)
    if name == PRETRAINED and not path.exists():
        raise SparringError(
            f"{role.env_id} has no pretrained policy for {character}. "
            f"Use --{role.name} {HEURISTIC}."
        )
    sizes = {
        each: library.sparring_slay_features(each.encode(), need == Need.COMBAT) for each in CLASSES
    }
    return _checked_export(path, role.env_id, character, sizes)


def _leaves(need: Need, character: str, library: ctypes.CDLL) -> Leaves:
    meta, model = _policy(need, PRETRAINED, character, library)
    from envs.slay.leaves import Leaves

    leaves = Leaves(meta, model)
    if not leaves.tower:
        # So that the first search does not spend its time on opening the model's sessions.
        (features,) = meta["spaces"]["fields"]["observation"]["shape"]
        row, pair = bytes(2 * features), bytes(8)
        leaves(row, pair, pair, row)
    return leaves


def _budget(name: str, library: ctypes.CDLL) -> int:
    if name == SEARCH:
        return library.sparring_slay_default_budget()
    given = re.fullmatch(r"search\+budget=([0-9]{1,18})", name)
    if not given:
        raise SparringError(f"--combat is {name!r}. Write search, or search+budget=2000.")
    most = library.sparring_slay_most_budget()
    return whole_number("The search's budget", int(given[1]), 1, most)


def _find_asset(role: Role, assets: Path) -> str | None:
    if not assets.exists():
        raise SparringError(f"The policy assets {assets} do not exist. Check BOT_POLICY_ASSETS.")
    if any((assets / each.name).exists() for each in ROLES.values()):
        return str(assets / role.name) if (assets / role.name).exists() else None
    # A policy of some other game goes to the macro role, which refuses it by name.
    fights = _open_export(assets)[0]["env_id"] == ROLES[Need.COMBAT].env_id
    return str(assets) if fights == (role is ROLES[Need.COMBAT]) else None


def _checked_export(
    path: Path, env_id: str, character: str, sizes: dict[str, int]
) -> tuple[dict[str, Any], Model]:
    """The size of its observation, among `sizes`, says whose policy it is."""
    meta, model = _open_export(path)
    if meta["env_id"] != env_id:
        raise SparringError(
            f"The policy in {path} was trained on {meta['env_id'] or 'another env'}. Use one of "
            f"{env_id} here."
        )
    shape = meta["spaces"]["fields"].get("observation", {}).get("shape")
    owner = next((each for each, size in sizes.items() if shape == [size]), character)
    if owner != character:
        raise SparringError(
            f"The policy in {path} plays the {owner}, not the {character}. Play it with "
            f"--character {owner}, or use one that was trained with character={character}."
        )
    from envs.agents.export_files import damaged

    # The first call is the slowest, and finds a policy that does not fit before any run starts.
    try:
        _likeliest(model, [0] * sizes[character], [0])
    except Exception as error:  # onnxruntime's errors have no base class of their own.
        raise damaged(str(path), one_line(error)) from None
    return meta, model


class _PolicyChooser:
    def __init__(self, model: Model, need: Need) -> None:
        self._model, self._need, self.sees_forced_moves = model, need, bool(model.memory_size)

    def __call__(self, mirror: Mirror) -> int:
        seen = mirror.observation(), mirror.legal_actions()
        last, before, after = mirror.memories.get(self._need, (None, None, None))
        # The game may show a position again, which is no new step.
        before = before if seen == last else after
        action, after = _likeliest(self._model, *seen, before)
        mirror.memories[self._need] = seen, before, after
        return action


def _likeliest(
    model: Model, observation: Sequence[int], legal: Sequence[int], memory: Any = None
) -> tuple[int, Any]:
    """The action, and the next memory."""
    import numpy as np

    seen, actions = np.asarray(observation, np.int16), np.asarray(legal, np.int64)
    scores, memory = model.step({"observation": seen[None]}, 0 * actions, actions, memory)
    return legal[int(scores.argmax())], memory


def _open_export(path: Path) -> tuple[dict[str, Any], Model]:
    """`path` is an export, a checkpoint or a run."""
    try:
        from envs.agents.export_files import load_best, open_files, read_files

        opened = load_best(path, lambda folder: open_files(read_files(folder), str(folder)))
    except ImportError as error:
        raise SparringError(
            f"A trained policy needs NumPy and ONNX Runtime, and this Python cannot import "
            f"{error.name}. Run `{INSTALL}`, "
            f"or play without them: --macro {HEURISTIC} --combat {SEARCH}."
        ) from None
    if opened is None:
        raise SparringError(
            f"{path} holds no policy. Name a run, an export, or a folder with combat/ or macro/."
        )
    return opened
