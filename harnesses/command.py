"""What every command shares: flags from a dataclass, one-line errors and exit codes.

It is in the lowest layer, and needs only the standard library of Python 3.7, so that the servers
and the live bots parse their flags as the trainer does.
"""

from __future__ import annotations

import argparse
import errno
import inspect
import io
import json
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TextIO, TypeVar

from harnesses.errors import SparringError, unknown
from harnesses.kinds import SWITCH, Kind
from harnesses.redaction import redact_text

Flags = TypeVar("Flags")

SUCCESS, CHECK_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141
#: The default of a flag that must be given.
REQUIRED: Any = object()
#: By module: what `--help` calls a command that was not started with `python -m`.
PROGRAM_NAMES: dict[str, str] = {}
PACKAGES = ("envs", "evaluation", "harnesses", "training")
#: The libraries, besides the standard one, through which we read and write files.
FILE_LIBRARIES = ("PIL", "matplotlib", "numpy", "onnx", "stable_baselines3", "tensorboard", "torch")
#: The real stdout, while `run_command` sends other prints to stderr.
_STDOUT: ContextVar[TextIO] = ContextVar("stdout")


@dataclass(frozen=True)
class Flag:
    default: Any
    kind: Kind
    help: str
    #: Other names, which work wherever its own does.
    aliases: tuple[str, ...] = ()
    positional: bool = False
    #: An environment variable that stands in for the flag.
    variable: str | None = None

    def as_field(self) -> Any:
        if isinstance(self.default, dict):
            return field(default_factory=self.default.copy, metadata={"flag": self})
        return field(default=self.default, metadata={"flag": self})

    @property
    def shown_default(self) -> str:
        default = self.default
        if isinstance(default, bool):
            return str(default).lower()
        if isinstance(default, int) and default >= 10_000:
            return f"{default:_}"
        if isinstance(default, tuple):
            return ",".join(map(str, default))
        return "" if default in (None, {}, REQUIRED) else str(default)


def flag(default: Any, kind: Kind, help: str, **more: Any) -> Any:
    """A field of a dataclass of flags. `more` sets the other fields of `Flag`."""
    return Flag(default, kind, help, **more).as_field()


def flags_of(schema: Any) -> dict[str, Any]:
    """The `Flag` of each field, by name."""
    return {each.name: each.metadata["flag"] for each in fields(schema)}


def flag_for(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_flags(schema: type[Flags], module: str, argv: Sequence[str] | None = None) -> Flags:
    """Reads a dataclass of `flag` fields from the command line. Its docstring is the help."""
    return schema(**read_flags([schema], module, inspect.getdoc(schema), argv)[0])


def read_flags(
    schemas: Sequence[type],
    module: str,
    description: str | None,
    argv: Sequence[str] | None = None,
    environ: Mapping[str, str] = os.environ,
    defaults: Mapping[str, Any] | None = None,
) -> list[dict[str, Any]]:
    """For each dataclass, the checked values of only those flags that were given.

    Defaults are left out, since they must not override a config file or a stored run. `defaults`
    are those that `--help` shows, where this command's are not the dataclass's.
    """
    flags = {
        name: each
        for schema in schemas
        for name, each in flags_of(schema).items()
        if each.kind.metavar
    }
    for name, default in (defaults or {}).items():
        flags[name] = replace(flags[name], default=default)
    given = _parse(flags, _program(module), description, sys.argv[1:] if argv is None else argv)
    for name, each in flags.items():
        if name not in given and each.variable and environ.get(each.variable, "").strip():
            given[name] = each.variable, [environ[each.variable].strip()]
        if name not in given and each.default is REQUIRED:
            missing = each.kind.metavar if each.positional else flag_for(name)
            raise SparringError(f"{missing} is required. See --help.")
    others = {name: words[-1] for name, (_, words) in given.items()}
    values = {}
    for name, (spelling, words) in given.items():
        kind = flags[name].kind
        value = kind.from_flag(words if kind.repeats else words[-1], spelling, others)
        values[name] = kind.read(value, spelling)
    return _by_schema(values, schemas)


def read_keywords(
    schemas: Sequence[type], given: Mapping[str, Any], source: object = None
) -> list[dict[str, Any]]:
    """As `read_flags`, for keywords or the keys of a file. An error names `source`."""
    flags = {name: each for schema in schemas for name, each in flags_of(schema).items()}
    names = {spelling: name for name, each in flags.items() for spelling in (name, *each.aliases)}
    values: dict[str, Any] = {}
    spellings: dict[str, str] = {}
    try:
        for spelling, value in given.items():
            key = str(spelling).replace("-", "_")
            if key not in names:
                table = _table_with(key, flags)
                misplaced = SparringError(f"{key} is an option of the env. Put it in {table}.")
                raise misplaced if table else unknown("setting", spelling, names)
            name = names[key]
            if spellings.setdefault(name, spelling) != spelling:
                raise SparringError(f"{spellings[name]} and {spelling} are one setting. Give one.")
            values[name] = flags[name].kind.read(value, spelling)
    except SparringError as error:
        raise (SparringError(f"In {source}: {error}") if source else error) from None
    return _by_schema(values, schemas)


def _by_schema(values: Mapping[str, Any], schemas: Sequence[type]) -> list[dict[str, Any]]:
    return [{name: values[name] for name in flags_of(each) if name in values} for each in schemas]


def pick_command(
    commands: Mapping[str, str], module: str, argv: Sequence[str] | None = None
) -> tuple[str, list[str]]:
    """The first word, which is one of `commands` (by name, what each does), and the others."""
    name, *words = (sys.argv[1:] if argv is None else argv) or [""]
    if name in ("-h", "--help"):
        width = max(map(len, commands)) + 2
        listed = "\n".join(f"  {each:{width}}{about}" for each, about in commands.items())
        usage = f"usage: {_program(module)} COMMAND [FLAG ...]"
        print_out(f"{usage}\n\n{listed}\n\nAdd --help to a command for its flags.")
        sys.exit(SUCCESS)
    if not name or name.startswith("-"):
        raise SparringError(f"Name a command first: {', '.join(commands)}. See --help.")
    if name not in commands:
        raise unknown("command", name, commands)
    return name, words


def _program(module: str) -> str:
    """`module` may have a subcommand after it."""
    name, space, rest = module.partition(" ")
    return PROGRAM_NAMES.get(name, f"python -m {name}") + space + rest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SparringError(f"{message[0].upper()}{message[1:]}. See --help.")

    def print_help(self, file: Any = None) -> None:
        print_out(self.format_help().rstrip())


def _parse(
    flags: Mapping[str, Flag], program: str, description: str | None, argv: Sequence[str]
) -> dict[str, tuple[str, list[str]]]:
    """By field: how its flag was spelt, so that an error names what was typed, and its words."""
    positionals = {name: each for name, each in flags.items() if each.positional}
    parser = _Parser(
        prog=program,
        usage=" ".join(["%(prog)s", *map(_usage, positionals.values()), "[FLAG ...]"]),
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    names = {"--help": ""}
    for name, each in flags.items():
        names.update(dict.fromkeys(_add_flag(parser, name, each, bool(positionals)), name))
    words, spellings = list(argv), {}
    for index, word in enumerate(takewhile("--".__ne__, argv)):
        start, equals, value = word.partition("=")
        spelling = start.replace("_", "-")
        if spelling in names:
            words[index], spellings[names[spelling]] = spelling + equals + value, spelling
        elif start.startswith("--"):
            raise _unknown_flag(spelling, flags, names)
    typed, extra = parser.parse_known_args(words)
    for word in extra:
        if word.startswith("-") and "--" not in words:
            raise _unknown_flag(word, flags, names)
    given = {name: (spelling, getattr(typed, name)) for name, spelling in spellings.items()}

    # argparse takes only one run of positional words, and leaves over those after a flag.
    rest = [word for name in positionals for word in getattr(typed, name)] + extra
    rest = [word for word in rest if word != "--"]
    for name, each in positionals.items():
        taken = rest if each.kind.repeats else rest[:1]
        if taken:
            given[name], rest = (each.kind.metavar, taken), rest[len(taken) :]
    if rest:
        raise SparringError(f"{rest[0]!r} follows no flag. Put one before it, or see --help.")
    return given


def _usage(positional: Flag) -> str:
    words = positional.kind.metavar + " ..." * positional.kind.repeats
    return words if positional.default is REQUIRED else f"[{words}]"


def _add_flag(parser: _Parser, name: str, each: Flag, has_positionals: bool) -> list[str]:
    """Returns its spellings."""
    text = each.help
    if each.shown_default:
        text += f" Default: {each.shown_default}."
    if each.variable:
        text += f" Also the variable {each.variable}."
    add = partial(parser.add_argument, metavar=each.kind.metavar, help=text.replace("%", "%%"))
    if each.positional:
        add(name, nargs="*", default=[])
        return []
    spellings = [flag_for(spelling) for spelling in (*each.aliases, name)]
    is_switch, bare = each.kind.metavar == SWITCH.metavar, each.kind.bare
    if is_switch and has_positionals:  # An optional value would swallow a positional word.
        add(*spellings, dest=name, action="append_const", const=bare)
    else:
        add(*spellings, dest=name, action="append", const=bare, nargs=None if bare is None else "?")
    if is_switch:
        spellings.append(flag_for(f"no_{name}"))
        add(spellings[-1], dest=name, action="append_const", const="false", help=argparse.SUPPRESS)
    return spellings


def _unknown_flag(typed: str, flags: Mapping[str, Flag], known: Iterable[str]) -> SparringError:
    key = typed.lstrip("-").replace("-", "_")
    table = _table_with(key, flags)
    if not table:
        return unknown("flag", typed, known)
    spelling = flag_for((*flags[table].aliases, table)[0])
    return SparringError(f"{key} is an option of the env. Write {spelling} {key}=VALUE.")


def _table_with(key: str, flags: Mapping[str, Flag]) -> str | None:
    """The flag, such as env_args, whose table has `key`."""
    return next((name for name, each in flags.items() if each.kind.has_key(key)), None)


def print_out(text: str) -> None:
    print(text, file=_STDOUT.get(sys.stdout), flush=True)


def print_result(result: Mapping[str, Any]) -> None:
    """The one JSON line for programs, on stdout."""
    print_out(json.dumps(result))


def make_callable(module: str, function: Callable[..., Any]) -> None:
    """Importing a command's module hides any function of its name, so the module stands in."""
    members = {"__call__": staticmethod(function)}
    sys.modules[module].__class__ = type("CallableModule", (ModuleType,), members)


def shorten_warnings() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {redact_text(str(message))}\n"


def run_command(main: Callable[[], int], *, uses_stdout: bool = False) -> NoReturn:
    """Exits with `main`'s code. Bad input gets one line, unless SPARRING_TRACEBACK is set.

    Unless it `uses_stdout`, only `print_out` reaches stdout, so that what a user's env or a
    library prints cannot mix with the JSON line.
    """
    shorten_warnings()
    # Output that is sent to a file on Windows has a code page, which lacks most characters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    token = _STDOUT.set(sys.stdout)
    try:
        with redirect_stdout(sys.stdout if uses_stdout else sys.stderr):
            code = main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        code = INTERRUPTED
    except (SparringError, OSError) as error:
        if isinstance(error, OSError) and not _is_from_our_own_io(error):
            raise
        if isinstance(error, BrokenPipeError):
            # A reader such as `head` has left. Python would flush, and fail again, as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(PIPE_CLOSED)
        if os.environ.get("SPARRING_TRACEBACK"):
            raise
        with suppress(OSError):
            print(f"error: {redact_text(str(error))}", file=sys.stderr)
        code = BAD_INPUT
    finally:
        _STDOUT.reset(token)
    sys.exit(code)


def _is_from_our_own_io(error: OSError) -> bool:
    """Whether the system refused a call of ours. One by the user's env keeps its traceback."""
    if error.errno == errno.ENOSPC:
        return True
    # An error from a worker process has its traceback as a cause or a note.
    if error.errno is None or error.__cause__ or hasattr(error, "__notes__"):
        return False
    standard = str(Path(os.__file__).parent)
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        package = (frame.f_globals.get("__package__") or "").partition(".")[0]
        file = frame.f_code.co_filename
        is_standard = file.startswith((standard, "<frozen")) and "-packages" not in file
        if not is_standard and package not in FILE_LIBRARIES:
            return package in PACKAGES
    return False
