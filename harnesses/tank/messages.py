"""A game's settings, and the messages of server 1.1.0 as a bot gets and sends them."""

from __future__ import annotations

import json
import logging
import math
import secrets
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import msgspec
from _sparring_native import tank as native

from harnesses import kinds
from harnesses.command import flag
from harnesses.errors import whole_number
from harnesses.tank import rows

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
SAMPLE_BOTS: tuple[str, ...] = tuple(native.samples)
EXPERT = "expert"
UNPACED = -1
#: It checks nothing, since an error would show the value.
SECRET = kinds.Kind("TEXT", lambda text, _: text)
#: As many as the smallest arena has starting cells.
MAX_BOTS = 64
MAX_TIMEOUT_MS = 1_000_000
# The library would log a traceback for each connection that is not a WebSocket.
QUIET = logging.Logger("tank_server", logging.CRITICAL)


def _read_pace(text: str, name: str) -> int:
    return UNPACED if text == str(UNPACED) else kinds.count().read(text, f"{name}, unless -1,")


@dataclass(frozen=True, repr=False)
class ServerSettings:
    """Serves Tank Royale games over the real protocol, to whichever bots join."""

    opponent: tuple[str, ...] = flag(
        (),
        kinds.repeated(kinds.Kind("NAME", kinds.choice(*SAMPLE_BOTS, EXPERT).read)),
        "A built-in bot. Repeat it for a melee. Unset, walls if one bot joins, and else none.",
    )
    bots: int = flag(1, kinds.count(1, MAX_BOTS), "The bots that a game waits for.")
    rounds: int = flag(10, kinds.count(), "Rounds in a game.")
    games: int = flag(1, kinds.count(), "Games to play before the server stops.")
    host: str = flag("127.0.0.1", kinds.text("ADDRESS"), "The address to listen on.")
    port: int = flag(7654, kinds.count(0, 2**16 - 1), "With 0, any free port.")
    secret: str | None = flag(None, SECRET, "What a bot must give to join.")
    width: int = flag(800, kinds.count(), "The arena's width.")
    height: int = flag(600, kinds.count(), "The arena's height.")
    gun_cooling: float = flag(
        rows.GUN_COOLING, kinds.number(), "The heat that a gun loses in a turn."
    )
    inactivity_turns: int = flag(
        rows.INACTIVITY_TURNS,
        kinds.count(0),
        "The turns with no hit after which all bots lose energy.",
    )
    turn_timeout_ms: float = flag(
        5, kinds.number(0, MAX_TIMEOUT_MS, above=True), "How long a turn waits for the intents."
    )
    turns_per_second: int = flag(
        UNPACED, kinds.Kind("N", _read_pace), "With -1, as fast as the bots answer."
    )
    abort_at_turn: int | None = flag(
        None, kinds.count(metavar="TURN"), "Aborts the first game there, and tells no bot."
    )
    seed: int = flag(0, kinds.count(0, 2**63), "The first round's. Each later round has the next.")

    def __post_init__(self) -> None:
        whole_number("The number of bots in a game", self.bots + len(self.opponents), 2, MAX_BOTS)
        self.setup()

    @property
    def opponents(self) -> tuple[str, ...]:
        return self.opponent or (("walls",) if self.bots == 1 else ())

    def setup(self) -> Any:
        return rows.read_setup(self.width, self.height, self.gun_cooling, self.inactivity_turns)


Rate = Annotated[float, msgspec.Meta(gt=-1e300, lt=1e300)]


class BotHandshake(msgspec.Struct, tag=True, rename="camel"):
    session_id: str | None = None
    name: str | None = None
    secret: str | None = None
    is_droid: bool | None = None


class BotReady(msgspec.Struct, tag=True):
    pass


#: A field that the bot leaves out is None.
BotIntent: Any = msgspec.defstruct(
    "BotIntent",
    [
        (name, (bool if isinstance(unset, bool) else Rate) | None, None)
        for name, unset in rows.INTENT.items()
    ],
    tag=True,
)


def describe_bot(name: str) -> Message:
    return {
        "name": name,
        "version": "1.0",
        "authors": ["Sparring"],
        "description": "Learns by PPO between rounds.",
        "platform": "Python",
        "programmingLang": "Python 3",
    }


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


def check_handshake(hello: Any, session: str, secret: str | None) -> None:
    """Raises ValueError unless a bot's first message lets it join."""
    if not isinstance(hello, BotHandshake) or hello.session_id != session:
        raise ValueError("Missing session id")
    if secret and not secrets.compare_digest(json.dumps(hello.secret), json.dumps(secret)):
        raise ValueError("Invalid secret")


def fields_of(intent: Any) -> Message:
    """Those that the bot did not leave out."""
    return {name: each for name, each in msgspec.structs.asdict(intent).items() if each is not None}


class Report(NamedTuple):
    """The engine's last turn, as one bot may know it."""

    turn: int
    #: False if the bot had died before it.
    took_part: bool
    bot: tuple[Any, ...]
    enemies: int
    events: list[Message]
    bullets: list[tuple[Any, ...]]
    #: 0 and empty until the round is over.
    rank: int
    score: dict[str, float]


def tick(report: Report, round_number: int, droid: bool) -> Message | None:
    """None for a dead bot with no event this turn, such as one that inactivity has killed."""
    state, events = rows.named(rows.BOT, report.bot), map(rows.with_named_bullets, report.events)
    told = [*events, *[{"type": "WonRoundEvent"}] * (report.rank == 1)]
    if state["energy"] < 0 and not told:
        return None
    del state["id"]
    state |= {"isDroid": droid, "enemyCount": report.enemies, "isDebuggingEnabled": False}
    return {
        "roundNumber": round_number,
        "botState": state,
        "bulletStates": [rows.named(rows.BULLET, bullet) for bullet in report.bullets],
        "events": [event | {"turnNumber": report.turn} for event in told],
        "turnNumber": report.turn,
        "type": "TickEventForBot",
    }


def add_round(totals: defaultdict[str, float], report: Report) -> None:
    for name, points in report.score.items():
        totals[name] += points
    for rank, place in enumerate(PLACES, 1):
        totals[place] += report.rank == rank


def results(totals: Mapping[str, float], rank: int) -> Message:
    """The server rounds halves up, but cuts the fraction off one bonus."""
    whole = {name: math.floor(totals[name] + 0.5) for name in (*SCORES, *PLACES)}
    whole["bulletKillBonus"] = int(totals["bulletKillBonus"])
    return {"rank": rank, **whole, "totalScore": math.floor(totals["total"] + 0.5)}


def read_message(text: str | bytes) -> Any:
    """One of the three that a bot sends. Raises ValueError for anything else."""
    try:
        return msgspec.json.decode(text, type=BotHandshake | BotReady | BotIntent)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"This server takes only a bot's messages: {error}") from None
