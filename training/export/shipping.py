"""Checks a trained policy, and writes it out in one of the formats. Only the check loads torch."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from envs.agents.loading import PRETRAINED, earlier_folder, find_pretrained, load_agent, variant_in
from envs.agents.policies import ExportBot
from envs.errors import SparringError, unknown, whole_number
from envs.registry import DEFAULT_ENV, GAMES, game_of
from envs.sources import Source
from evaluation.display import Shown
from harnesses.kinds import expand_home
from training.runs.atomic import replacing
from training.runs.checkpoints import MANIFEST
from training.runs.folder import RunFolder
from training.settings.stored import inherit

#: `numpy` is another name for the default.
ONNX, NUMPY = "onnx", "numpy"
DEFAULT_STATES = 2_000

#: (policy, **options) -> the contents of each file to write, by its name.
Format = Callable[..., Mapping[str, bytes]]


def export(
    run: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    format: str = ONNX,
    format_args: Mapping[str, Any] | None = None,
    check_states: int = DEFAULT_STATES,
    env: Source | None = None,
    env_args: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """What `python -m training.export` does and prints. A failed check writes nothing."""
    check_states = whole_number("check_states", check_states, 0)
    if env is None and run == PRETRAINED and format not in (ONNX, NUMPY):
        env = next(iter(_envs_with(format)), None)
    bot = find_export(run, env, env_args)
    convert = _find_format(ONNX if format == NUMPY else format, bot.env_id, format_args or {})
    folder = check_target(to)
    files = convert(bot.policy, **format_args or {})
    check_target(to, None if overwrite else files)
    result = {"source": bot.name, "to": str(folder), "env": bot.env_id, "format": format}
    if check_states and (env or bot.env_id):
        result |= check_export(bot, check_states, env, env_args)
    elif check_states:
        warnings.warn(
            f"{bot.name} was trained on an env that has no id, so no decision was checked. Add "
            "--env my_module:build_env.",
            stacklevel=2,
        )
    if not result.get("passed", True):
        return Shown(result)
    with ExitStack() as stack:  # No file takes its place until all have been written.
        for name, contents in files.items():
            stack.enter_context(replacing(folder / name)).write_bytes(contents)
    return Shown(result, files=sorted(files), bytes=sum(map(len, files.values())))


def check_export(
    bot: ExportBot,
    states: int,
    env: Source | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Compares the bot's policy with torch in its env."""
    from training.export.parity import check_parity, real_states, reference_for

    env, options = env_of(bot, env, env_args)
    positions = real_states(bot, env, options, states)
    return check_parity(bot.policy, reference_for(bot, env, options), positions)


def find_export(
    run: str | os.PathLike[str],
    env: Source | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> ExportBot:
    """`env` and its options say whose policy `pretrained` is."""
    is_zip = Path(run).suffix.lower() == ".zip" and not Path(run).is_dir()
    env_id = env if isinstance(env, str) else DEFAULT_ENV
    found = find_pretrained(env_id, variant_in(env_id, env_args)) if run == PRETRAINED else run
    bot = None if is_zip else load_agent(earlier_folder(run, env_id) or found)
    if not isinstance(bot, ExportBot):
        raise SparringError(f"{run} holds no export. Pass a run's folder, or one checkpoint.")
    return bot


def check_target(to: str | os.PathLike[str], files: Mapping[str, bytes] | None = None) -> Path:
    """Raises unless the folder can be written, and holds no other version of any of `files`."""
    folder = expand_home(to)
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise SparringError(f"{nearest} is a file. Pass a folder to --to.")
    # In a run it would hide every later model, and in a checkpoint it would break the checksums.
    run = RunFolder(folder)
    if run.kept_steps() or any((each / MANIFEST).exists() for each in (folder, run.best)):
        raise SparringError(f"{folder} is a run or a checkpoint. Pass a new folder to --to.")
    for name, contents in (files or {}).items():
        if (folder / name).exists() and (folder / name).read_bytes() != contents:
            raise SparringError(
                f"{folder} already holds another policy. Use a new folder, or --overwrite."
            )
    return folder


def env_of(
    bot: ExportBot, env: Source | None, env_args: Mapping[str, Any] | None
) -> tuple[Source, dict[str, Any]]:
    """The env and options that the policy was trained with, under those that are given."""
    if not (env or bot.env_id):
        raise SparringError(
            f"{bot.name} was trained on an env that has no id. Name the function that builds it, "
            "as --env my_module:build_env."
        )
    given = {"env_args": dict(env_args or {}), **({"env": env} if env else {})}
    is_own = not isinstance(env, str) or env == bot.env_id
    stored = {"env": bot.env_id, "env_args": bot.policy.meta["options"] if is_own else {}}
    kept = inherit(stored, given, bot.name)
    return env or kept["env"], kept["env_args"] | given["env_args"]


def _own_formats(env_id: str | None) -> Mapping[str, Format]:
    return game.formats() if (game := game_of(env_id)) else {}


def _envs_with(format: str) -> list[str]:
    return [env_id for env_id in GAMES if format in _own_formats(env_id)]


def _find_format(name: str, env_id: str | None, options: Iterable[str]) -> Format:
    formats: dict[str, Format] = {ONNX: lambda policy: policy.all_files(), **_own_formats(env_id)}
    if name not in formats:
        if others := _envs_with(name):
            raise SparringError(
                f"This model was trained on {env_id or 'an env of your own'}, and the format "
                f"{name} is for {' and '.join(others)}. Export a model of that game."
            )
        raise unknown(f"{env_id or 'export'} format", name, formats)
    known = list(inspect.signature(formats[name]).parameters)[1:]
    for option in options:
        if not known:
            raise SparringError(f"The format {name} takes no options. Leave out --format-arg.")
        if option not in known:
            raise unknown(f"{name} option", option, known)
    return formats[name]
