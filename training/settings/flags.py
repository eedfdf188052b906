"""Flags and the docs table, made from the settings' own descriptions."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NoReturn

from envs.errors import SparringError
from evaluation.command import flag_for, stray_word
from evaluation.values import parse_env_args
from training.settings import kinds
from training.settings.schema import About, about_each


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SparringError(f"{message[0].upper()}{message[1:]}. See --help.")


def read_flags(
    schemas: Sequence[type], prog: str, description: str | None, argv: Sequence[str] | None = None
) -> list[dict[str, Any]]:
    """For each dataclass, the checked values of just those flags that were typed.

    tyro would fill in the rest, and a default must not override a config file or a stored run.
    """
    parser = _Parser(
        prog=f"python -m {prog}",
        usage="%(prog)s [FLAG ...]",
        description=description,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    known = ["--help"]
    for schema in schemas:
        defaults = asdict(schema())
        for name, about in about_each(schema).items():
            if about.kind is not kinds.CALLBACKS:
                known += _add_flag(parser, name, about, defaults[name])
    typed, extra = parser.parse_known_args(argv)
    if extra:
        raise stray_word(extra[0], known)
    return [
        {
            name: _read_flag(about, *getattr(typed, name))
            for name, about in about_each(schema).items()
            if name in typed
        }
        for schema in schemas
    ]


class _Remember(argparse.Action):
    """Keeps the spelling beside the value, so that an error names what was typed."""

    def __call__(self, parser: Any, typed: Any, value: Any, spelling: Any = None) -> None:
        _, earlier = getattr(typed, self.dest, (None, []))
        setattr(typed, self.dest, (spelling, [*earlier, self.const if value == [] else value]))


def _read_flag(about: About, spelling: str, values: list[str]) -> Any:
    if about.kind is kinds.OPTIONS:
        return about.kind.read(parse_env_args(values, spelling), spelling)
    return about.kind.read(values if about.kind.repeats else values[-1], spelling)


def _add_flag(parser: _Parser, name: str, about: About, default: Any) -> list[str]:
    flags = [flag_for(spelling) for spelling in (*about.aliases, name)]
    shown = _show_default(default)
    text = about.help + (f" Default: {shown}." if shown else "")
    shared: dict[str, Any] = {"dest": name, "action": _Remember}
    bare: dict[str, Any] = {"nargs": "?", "const": about.kind.bare} if about.kind.bare else {}
    parser.add_argument(
        *flags, metavar=about.kind.metavar, help=text.replace("%", "%%"), **shared, **bare
    )
    if about.kind.metavar == kinds.SWITCH.metavar:
        flags.append(flag_for(f"no_{name}"))
        parser.add_argument(flags[-1], nargs=0, const="false", help=argparse.SUPPRESS, **shared)
    return flags


def _show_default(default: Any) -> str:
    if isinstance(default, bool):
        return str(default).lower()
    if isinstance(default, int):
        return f"{default:_}" if default >= 10_000 else str(default)
    return "" if default in (None, (), {}) else str(default)


def markdown_table(schema: type) -> str:
    """The table of settings in docs/training.md."""
    defaults = asdict(schema())
    lines = ["| Setting | Default | On resume | Meaning |", "|---|---|---|---|"]
    for name, about in about_each(schema).items():
        names = ", ".join(f"`{spelling}`" for spelling in (name, *about.aliases))
        default = _show_default(defaults[name])
        cells = (names, f"`{default}`" if default else "", about.on_resume, about.help)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
