"""What the throughput gate asks of its evidence."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from envs.stored import MB
from training.gate_evidence import MIN_UPDATES, Evidence
from training.settings.schema import CommandFlags, Settings

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
#: Memory may grow by this share over the second half of the benchmark, and fill this share.
MAX_MEMORY_GROWTH, MAX_MEMORY_USED = 0.05, 0.95
#: Whether a check held, and its evidence.
Verdict = tuple[bool, dict[str, Any]]


class CannotCheck(Exception):
    """There is no evidence either way, which is not a pass."""


def judge(
    evidence: Evidence, settings: Settings, flags: CommandFlags, device: str
) -> dict[str, dict[str, Any]]:
    checks = {}
    for name, check in checks_for(device).items():
        try:
            if len(evidence.updates) < MIN_UPDATES:
                raise CannotCheck(f"fewer than {MIN_UPDATES} updates were measured")
            held, figures = check(evidence, settings, flags)
            checks[name] = {"status": PASSED if held else FAILED, **figures}
        except CannotCheck as reason:
            checks[name] = {"status": NOT_RUN, "reason": str(reason)}
    return checks


def checks_for(device: str) -> Mapping[str, Callable[[Evidence, Settings, CommandFlags], Verdict]]:
    checks = {
        "speed": _speed,
        "accounting": _accounting,
        "legality": _legality,
        "lag": _lag,
        "finite_losses": _finite_losses,
        "memory": _memory,
    }
    if device != "cpu":
        checks["temperature"] = _temperature
    return checks


def _speed(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    rate, needed = seen.played / seen.seconds, flags.throughput_gate or math.inf
    return rate >= needed, {"steps_per_s": round(rate), "needed": needed}


def _accounting(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    samples, due = sum(each.samples for each in seen.updates), seen.due * settings.ppo_epochs
    figures = {"played": seen.played, "reported": seen.reported, "optimized": samples, "due": due}
    return seen.played == seen.reported and samples == due, figures


def _legality(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    if not seen.played:
        raise CannotCheck("no action was audited")
    figures = {"audited": seen.played, "illegal": seen.illegal, "env_failures": seen.env_failures}
    return not (seen.illegal or seen.env_failures), figures


def _lag(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    most = max(each.policy_lag for each in seen.updates)
    return most <= settings.max_policy_lag, {"most": most, "allowed": settings.max_policy_lag}


def _finite_losses(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    bad = sum(not all(map(math.isfinite, vars(each).values())) for each in seen.updates)
    return not bad, {"updates": len(seen.updates), "not_finite": bad}


def _memory(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    if not seen.memory:
        raise CannotCheck("memory was not measured")
    held, figures = True, {}
    for place, readings in seen.memory.items():
        used = [each for each, _ in readings]
        peak, halfway = max(used), max(used[: (len(used) + 1) // 2])
        held &= peak <= halfway * (1 + MAX_MEMORY_GROWTH)
        held &= peak <= readings[-1][1] * MAX_MEMORY_USED
        figures[f"{place}_peak_mb"] = peak // MB
        figures[f"{place}_growth_mb"] = (peak - halfway) // MB
    return held, figures


def _temperature(seen: Evidence, settings: Settings, flags: CommandFlags) -> Verdict:
    if seen.sensor_fault or not seen.temperatures:
        raise CannotCheck(seen.sensor_fault or "no temperature was read")
    hottest = max(seen.temperatures)
    return hottest <= flags.max_temperature, {"celsius": hottest, "allowed": flags.max_temperature}
