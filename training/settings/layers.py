"""Merges settings from their sources: a preset, autotuning, the stored run and the user."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from envs.agents.names import program_env
from envs.errors import SparringError, unknown
from envs.fingerprints import name_of
from envs.registry import DEFAULT_ENV, is_native
from evaluation.runs import SEED, SETTINGS
from evaluation.values import check_switch, find_env, read_toml
from harnesses.kinds import expand_home
from training.games import training_of
from training.settings.algorithms import check_algorithm, default_opponent, presets_for
from training.settings.curriculum import Curriculum, read_curriculum
from training.settings.gpu import sized_for_gpu
from training.settings.own_env import OwnEnv, look_at, under_wrappers
from training.settings.schema import NAMES, PPO, Settings, read_settings
from training.settings.self_play import SELF_PLAY, is_self_play, self_share
from training.settings.stored import PER_LAUNCH, inherit, to_json

Layer = Mapping[str, Any]
RUNS = Path("runs")
#: A layer that gives one of these unsets the other, so `--duration 2h` is not cut short by steps.
LENGTHS = ("timestep_limit", "duration")


def read_given(config: str | Path | None, keywords: Layer) -> dict[str, Any]:
    """What the user asked for: the config file, under the flags or keywords."""
    from_file = {} if config is None else read_settings(read_toml(config), config)
    asked = {name: each for name, each in keywords.items() if not _means_default(name, each)}
    if "env" in asked and not isinstance(asked["env"], str):
        asked["env"] = find_env(asked["env"])
    given = merge(from_file, read_settings(asked))
    for key, value in from_file.get("env_args", {}).items():
        if isinstance(value, str) and given["env_args"][key] is value:
            check_switch(key, value, given.get("env"))
    if "env" not in given and (own := program_env([given.get("opponent")])):
        stored = (save_dir_for(given).glob(f"{each}{SETTINGS}") for each in ("", f"{SEED}*/"))
        is_new = not (given.get("save_dir") and any(map(any, stored)))
        given |= {"env": own} if is_new else {}
    # Only here, since a stored run's `env` must never import anything.
    return given | {"env": find_env(given["env"])} if "env" in given else given


def _means_default(keyword: str, value: Any) -> bool:
    """None does, for a setting that cannot be unset."""
    try:
        if value is None and keyword in NAMES:
            read_settings({keyword: None})
    except SparringError:
        return True
    return False


def merge(*layers: Layer) -> dict[str, Any]:
    """Later layers win. Env options are merged one by one."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if any(layer.get(name) is not None for name in LENGTHS):
            merged |= dict.fromkeys(LENGTHS)
        options = {**merged.get("env_args", {}), **layer.get("env_args", {})}
        merged |= {**layer, "env_args": options}
    return merged


def env_name(env: Any) -> str:
    if isinstance(env, str):
        return env
    return "the env" if name_of(env) == "<lambda>" else name_of(env)


def save_dir_for(given: Layer) -> Path:
    if given.get("save_dir"):
        return expand_home(given["save_dir"])
    name = env_name(given.get("env", DEFAULT_ENV))
    name = re.sub(r"\W+", "-", name).strip("-").lower() or "env"
    algorithm = given.get("algorithm", PPO)
    name = name if algorithm == PPO else f"{name}-{algorithm}"
    return RUNS / (f"{name}-seeds" if given.get("seeds") else name)


def resolve(
    given: Layer,
    stored: Layer | None = None,
    tuned: Callable[[Settings], Layer] = lambda settings: {},
) -> Settings:
    """Later ones win: the defaults, the preset, `tuned` for the machine, `stored`, `given`."""
    run = save_dir_for(given)
    kept = read_settings(inherit(stored or {}, given, run), run / "settings.json")
    if stored and "snapshot_share" not in stored and self_share(stored.get("opponent")):
        kept["snapshot_share"] = 1.0  # All that self meant to a run without the setting.
    env = given.get("env", kept.get("env", DEFAULT_ENV))
    was = stored and (stored.get("wraps") or stored.get("env", env))
    # A stored run keeps its network, so its env is looked at only if it has just been wrapped.
    is_known = stored and not is_native(stored.get("env"))
    own = OwnEnv() if is_known else look_at(env, merge(kept, given)["env_args"])
    wraps = given.get("wraps", own.wraps.env_id if own.wraps else kept.get("wraps"))
    wraps = None if is_native(env) else wraps
    game = training_of(wraps or env)
    algorithm = given.get("algorithm", kept.get("algorithm", PPO))
    check_algorithm(algorithm, game, given, stored, run)
    presets = presets_for(algorithm, game)
    presets = under_wrappers(presets, game) if wraps else presets
    is_same_game = stored and training_of(was) is game
    if stored and is_same_game and given.get("preset") in (None, stored.get("preset")):
        # A run has all that it needs from its preset, which may have been tuned again since.
        preset, now = stored.get("preset"), presets.get(str(stored.get("preset")), {})
        preset_values = {
            name: each for name, each in read_settings(now).items() if name in PER_LAUNCH
        }
    else:
        stored_preset = kept.get("preset") if kept.get("preset") in presets else None
        warm = game.warm_preset if given.get("init_from") and algorithm == PPO else None
        usual = next(iter(presets), None) if game.presets or algorithm != PPO else None
        preset = given.get("preset", stored_preset) or warm or usual
        preset_values = read_settings(_look_up("preset", preset, presets, env)) if preset else {}
    if stored and stored.get("preset") != preset:
        # The new preset's values replace those that the run got from its first one.
        replaced = read_settings(presets.get(str(stored.get("preset")), {})) | preset_values
        kept = {name: kept[name] for name in kept if name not in replaced or name in LENGTHS}

    own_defaults = {} if stored else own.defaults(preset_values, given)
    # A preset that sets the entropy's weight has had its exploration tuned for its game.
    is_tuned = bool(stored) or "ppo_ent_coef" in preset_values
    if not is_tuned and is_self_play({**preset_values, **own_defaults, **given}):
        preset_values = read_settings(SELF_PLAY) | preset_values

    curriculum = merge(preset_values, kept, given).get("curriculum")
    if isinstance(curriculum, str):
        table = _look_up("curriculum", curriculum, game.curricula, env)
        curriculum = read_curriculum(table, f"the curriculum {curriculum}")
    chosen = {"preset": preset, "save_dir": str(run), "curriculum": curriculum, "wraps": wraps}
    length = {}
    if isinstance(curriculum, Curriculum) and (curriculum.total_steps or curriculum.duration):
        length = {"timestep_limit": curriculum.total_steps, "duration": curriculum.duration}
    # Only a new curriculum sets the length, so that a run which was extended stays so.
    before = (stored or {}).get("curriculum")
    is_new = not stored or before not in (to_json(curriculum), to_json(curriculum, 1))
    above = (own_defaults, kept, length if is_new else {}, given, chosen)

    untuned = Settings(**merge(preset_values, *above))
    settings = Settings(**merge(preset_values, machine := tuned(untuned), *above))
    if not stored and preset in game.scaled_on_gpu and (own.is_vector or not wraps):
        settings = sized_for_gpu(settings, preset_values, {**machine, **own_defaults, **given})
    if settings.opponent is None and algorithm != PPO:
        settings = replace(settings, opponent=default_opponent(env, stage_options(settings, 0)))
    return replace(settings, workers=min(settings.workers, settings.n_envs))


def stage_options(settings: Settings, stage: int) -> dict[str, Any]:
    """The env's options in a stage of the curriculum. The stage's win over `env_args`."""
    stages = settings.curriculum.stages if isinstance(settings.curriculum, Curriculum) else ()
    return {**settings.env_args, **(stages[stage].options if stages else {})}


def _look_up(kind: str, name: str, table: Mapping[str, Layer], env: Any) -> Layer:
    if name in table:
        return table[name]
    if table:
        raise unknown(kind, name, table)
    fix = "Give the path of a .toml file" if kind == "curriculum" else "Leave it out"
    raise SparringError(f"There is no {kind} {name!r} for {env_name(env)}, nor any other. {fix}.")
