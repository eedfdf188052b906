"""A few seconds of each fuzzer, and proof that each can fail. `make fuzz` is the full run."""

import importlib
import importlib.util
from contextlib import nullcontext
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random

import msgspec
import pytest

from tests.fuzz import planted
from tests.fuzz.cases import Case
from tests.fuzz.mutation import Mutator
from tests.fuzz.running import fuzz
from tests.fuzz.targets import PARSERS, module_of

#: For each parser: how many of its samples, and of inputs.
SIZES = {
    "harness_replies": (10, 400),
    "mod_messages": (25, 120),
    "positions": (20, 120),
    "replays": (3, 120),
    "exports": (3, 150),
    "checkpoints": (2, 30),
    "engine_states": (32, 300),
    "episodes": (1, 40),
    "bot_folders": (1, 60),
    "run_histories": (2, 25),
}
#: A check of each reader's, behind its syntax and checksums, and what stands in for it.
PLANTED = {
    "harness_replies": ("harnesses.view._read_values", lambda values, *_: values),
    "mod_messages": ("harnesses.slay.commands.items", lambda holder, key: holder.get(key, [])),
    "positions": ("envs.slay.positions.written.number", lambda _, value, *__: value),
    "replays": ("evaluation.replays.replay.shape_effort", lambda _: 0),
    "exports": ("envs.agents.exported.naming_damage", nullcontext),
    "checkpoints": (
        "training.runs.folder.Checkpoint.as_record",
        lambda self, kind: msgspec.convert(self.record, kind),
    ),
    "bot_folders": ("harnesses.tank.booter._unreadable", lambda _, error: error),
    "run_histories": ("evaluation.advisor.review.run_file.Record", dict),
    "episodes": ("envs.orbit.episodes.replaying", lambda *_: nullcontext()),
    "engine_states": (
        "envs.wrappers.Autoplay._is_possible",
        lambda batch, stored: batch.inner.buffers.acting[0, stored["seats"]].size > 0,
    ),
}
FAULTS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    AssertionError,
    msgspec.MsgspecError,
)
TRIES_PER_INPUT = 20

every_parser = pytest.mark.parametrize("parser", PARSERS)
needs_atheris = pytest.mark.skipif(
    not importlib.util.find_spec("atheris"), reason="Atheris runs on Linux x86-64 only"
)
pytestmark = pytest.mark.filterwarnings("ignore")


@cache
def prepared(parser):
    target = importlib.import_module(module_of(parser))
    return target, [case.to_bytes() for case in islice(target.samples(), SIZES[parser][0])]


def verdicts(parser, count):
    (target, samples), rng = prepared(parser), Random(0)
    mutator = Mutator(list(map(Case.from_bytes, samples)), getattr(target, "BOLDNESS", 1))
    for _ in range(count):
        mutator.mutate(case := Case.from_bytes(rng.choice(samples)), rng)
        yield target.check(Case.from_bytes(case.to_bytes()))


@every_parser
def test_changed_samples_are_accepted_or_refused_and_a_planted_fault_is_found(parser, monkeypatch):
    assert set(verdicts(parser, SIZES[parser][1])) == {True, False}
    monkeypatch.setattr(*PLANTED[parser])
    target, samples = prepared(parser)
    target.check(Case.from_bytes(samples[0]))  # Only a changed input may meet the fault.
    with pytest.raises(FAULTS):
        list(verdicts(parser, TRIES_PER_INPUT * SIZES[parser][1]))


@needs_atheris
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("exception", "IndexError: planted"),
        ("crash", "deadly signal"),
        ("hang", "took over 0.2 CPU seconds"),
        ("memory", "MemoryError: the process has grown"),
    ],
)
def test_the_input_that_ends_a_run_is_kept(fault, said, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", fault)
    most_seconds = 0.2 if fault == "hang" else 60
    result = fuzz(planted.__name__, tmp_path, 60, most_seconds=most_seconds, most_mb=100)
    assert not result["passed"]
    assert said.lower() in (result["cause"] + Path(result["log"]).read_text("utf-8")).lower()
    assert Case.from_bytes(Path(result["input"]).read_bytes()).files[0].content["count"] == -1


@needs_atheris
def test_time_spent_waiting_for_the_processor_is_no_hang(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "waiting")
    result = fuzz(planted.__name__, tmp_path, 0.5, most_seconds=0.5)
    assert result["passed"] and result["inputs"] == result["accepted"] == 1
    assert result["wall_s"] > result["cpu_s"]
