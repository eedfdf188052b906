"""Fuzzes our parsers, one after another. `make fuzz` builds the engine for it, and runs it."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from harnesses import kinds
from harnesses.command import flag, parse_flags, print_result, run_command
from harnesses.errors import SparringError
from tests.fuzz.cases import Case
from tests.fuzz.running import fuzz, run_python
from tests.fuzz.targets import PARSERS, module_of

LOG_LINES_SHOWN = 40


@dataclass(frozen=True)
class Flags:
    """Fuzzes our parsers, one after another."""

    parsers: tuple[str, ...] = flag(
        (),
        kinds.repeated(replace(kinds.choice(*PARSERS), metavar="PARSER")),
        f"Any of {', '.join(PARSERS)}. Unset, all.",
        positional=True,
    )
    minutes: float = flag(10, kinds.number(), "For each parser.")
    engine: Path | None = flag(None, kinds.path("DIR"), "The folder of a SPARRING_FUZZ build.")
    folder: Path = flag(Path("build/fuzz"), kinds.path("DIR"), "For the inputs.")
    input: Path | None = flag(None, kinds.path("FILE"), "Runs one parser on this kept input alone.")


def main() -> int:
    flags = parse_flags(Flags, "tests.fuzz")
    if flags.input and not (len(flags.parsers) == 1 and flags.input.is_file()):
        raise SparringError("--input takes a file that a fuzzer kept. Name it, and its one parser.")
    if flags.engine and not any(flags.engine.glob("_sparring_native*.so")):
        raise SparringError(f"{flags.engine} holds no engine. Build it, as `make fuzz` does.")
    if not importlib.util.find_spec("atheris"):
        raise SparringError("Fuzzing needs Atheris, which the dev extra installs on Linux x86-64.")
    if flags.input and flags.engine:
        return run_python("tests.fuzz", [*flags.parsers, "--input", flags.input], flags.engine)
    if flags.input:
        target = importlib.import_module(module_of(flags.parsers[0]))
        print("accepted" if target.check(Case.from_bytes(flags.input.read_bytes())) else "refused")
        return 0

    failures = 0
    for name in flags.parsers or PARSERS:
        print(f"Fuzzing {name} for {flags.minutes:g} minutes.", file=sys.stderr)
        result = fuzz(module_of(name), flags.folder / name, 60 * flags.minutes, flags.engine)
        if not result["passed"]:
            failures += 1
            lines = Path(result["log"]).read_text("utf-8", "replace").splitlines()
            print(*lines[-LOG_LINES_SHOWN:], sep="\n", file=sys.stderr)
            if result["input"]:
                again = f"make fuzz PARSERS={name} ARGS='--input {result['input']}'"
                print(f"An input {result['cause']}. To run it again: {again}", file=sys.stderr)
        print_result({"parser": name, **result})
    return 1 if failures else 0


if __name__ == "__main__":
    run_command(main, uses_stdout=True)
