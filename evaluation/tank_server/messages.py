"""The messages of server 1.1.0, as a bot gets and sends them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from envs.tank.rows import BOT, BULLET, INTENT, named, with_named_bullets
from evaluation.tank_server.settings import ServerSettings

Message = dict[str, Any]

READY_SECONDS = 10
MICROSECONDS = 1_000_000
SCORES = (
    "survival",
    "lastSurvivorBonus",
    "bulletDamage",
    "bulletKillBonus",
    "ramDamage",
    "ramKillBonus",
)
PLACES = ("firstPlaces", "secondPlaces", "thirdPlaces")


def handshake(session: str) -> Message:
    return {
        "sessionId": session,
        "name": "Sparring test server",
        "variant": "Tank Royale",
        "version": "1.1.0",
        "behaviorVersion": 1,
        "gameTypes": ["custom"],
        "features": {"debugMode": False, "breakpointMode": False},
        "type": "ServerHandshake",
    }


def game_started(bot_id: int, settings: ServerSettings) -> Message:
    lockable = {
        "arenaWidth": settings.width,
        "arenaHeight": settings.height,
        "minNumberOfParticipants": 2,
        "numberOfRounds": settings.rounds,
        "gunCoolingRate": settings.gun_cooling,
        "maxInactivityTurns": settings.inactivity_turns,
        "turnTimeout": round(settings.turn_timeout_ms / 1000 * MICROSECONDS),
        "readyTimeout": READY_SECONDS * MICROSECONDS,
    }
    names = (*lockable, "maxNumberOfParticipants")
    locks = {f"is{name[0].upper()}{name[1:]}Locked": False for name in names}
    setup = {"gameType": "custom", "defaultTurnsPerSecond": settings.turns_per_second}
    return {
        "myId": bot_id,
        "teammateIds": [],
        "gameSetup": setup | lockable | locks,
        "type": "GameStartedEventForBot",
    }


def tick(engine: Any, round_number: int, row: tuple[Any, ...], droid: bool) -> Message | None:
    """None for a bot that dies with no event to its name, as one that inactivity kills may."""
    state = named(BOT, row)
    bot_id, alive = state.pop("id"), state["energy"] >= 0
    events = [with_named_bullets(event) for event in engine.events_for(bot_id)]
    if engine.over and engine.rank(bot_id) == 1:
        events.append({"type": "WonRoundEvent"})
    if not (alive or events):
        return None
    bullets = (named(BULLET, bullet) for bullet in engine.bullets())
    state |= {"isDroid": droid, "enemyCount": engine.living - alive, "isDebuggingEnabled": False}
    return {
        "roundNumber": round_number,
        "botState": state,
        "bulletStates": [bullet for bullet in bullets if bullet["ownerId"] == bot_id],
        "events": [event | {"turnNumber": engine.turn} for event in events],
        "turnNumber": engine.turn,
        "type": "TickEventForBot",
    }


def results(totals: Mapping[str, float], rank: int) -> Message:
    """The server rounds halves up, but cuts the fraction off one bonus."""
    whole = {name: math.floor(totals[name] + 0.5) for name in (*SCORES, *PLACES)}
    whole["bulletKillBonus"] = int(totals["bulletKillBonus"])
    return {"rank": rank, **whole, "totalScore": math.floor(totals["total"] + 0.5)}


def read_intent(message: Message) -> Message:
    """The fields that an intent sets. Raises ValueError for one of the wrong kind."""
    given = {name: message[name] for name in INTENT if message.get(name) is not None}
    for name, value in given.items():
        if isinstance(INTENT[name], bool):
            if not isinstance(value, bool):
                raise ValueError(f"{name} must be true or false")
        elif type(value) not in (int, float) or not abs(value) < 1e300:
            raise ValueError(f"{name} must be a finite number")
    return given
