"""Fuzzes our parsers, one after another. `make fuzz` builds the engine for it, and runs it."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import json
import sys
from pathlib import Path

from tests.fuzz.cases import Case
from tests.fuzz.running import fuzz, run_python
from tests.fuzz.targets import PARSERS, module_of

LOG_LINES_SHOWN = 40


def main() -> int:
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("parsers", nargs="*", help=f"any of {', '.join(PARSERS)}; unset, all")
    parser.add_argument("--minutes", type=float, default=10, help="for each parser")
    parser.add_argument("--engine", type=Path, help="the folder of a SPARRING_FUZZ build")
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"), help="for the inputs")
    parser.add_argument("--input", type=Path, help="run one parser on this kept input alone")
    flags = parser.parse_args()
    for name in sorted(set(flags.parsers) - set(PARSERS)):
        parser.error(f"There is no parser {name!r}. Use any of {', '.join(PARSERS)}.")
    if flags.input and not (len(flags.parsers) == 1 and flags.input.is_file()):
        parser.error("--input takes a file that a fuzzer kept. Name it, and its one parser.")
    if flags.engine and not any(flags.engine.glob("_sparring_native*.so")):
        parser.error(f"{flags.engine} holds no engine. Build it, as `make fuzz` does.")
    if not importlib.util.find_spec("atheris"):
        parser.error("Fuzzing needs Atheris, which the dev extra installs on Linux x86-64.")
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
        print(json.dumps({"parser": name, **result}), flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
