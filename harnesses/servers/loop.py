"""The loop of a server that is written in Python."""

from __future__ import annotations

import json
import operator
import os
import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from time import monotonic
from typing import Any, BinaryIO, Protocol, Self, TypeVar

from harnesses.command import SUCCESS
from harnesses.connection import RESAMPLE
from harnesses.declaration import PROTOCOL, read_declaration
from harnesses.errors import one_line
from harnesses.records import ACT_BATCH, BATCH, MAX_MOVES, RESET_BATCH, SUGGEST_BATCH, Records

ENCODE = json.JSONEncoder(separators=(",", ":")).encode
#: A finished record waits no longer to be sent, so that each game has the client's whole timeout.
PATIENCE_SECONDS = 0.02
#: Its moves are slow, so a game plays on no further than one of them. A clock must not decide that,
#: since rewards round differently when they are paid in other parts.
SEARCHING_AGENT = "mcts"
#: The latest snapshots are kept as games, since restoring any other plays all its moves again.
MAX_KEPT_SNAPSHOTS = 2048


class Game(Protocol):
    """A ValueError from any of these refuses the request, and must leave the game as it was.

    The games of a batch are shallow copies, so `reset` must replace all that a move changes.
    """

    @property
    def offers(self) -> Sequence[str]:
        """What it offers beside `batch`."""

    @property
    def seat(self) -> int: ...

    @property
    def turn(self) -> int: ...

    @property
    def over(self) -> bool: ...

    def declare(self) -> dict[str, Any]: ...

    def reset(self, seed: int, options: Mapping[str, Any]) -> None: ...

    def act(self, action: Any) -> None: ...

    def suggest(self, agent: str) -> Any: ...

    def returns(self) -> Sequence[float]:
        """By seat: the sum of this game's rewards."""

    def result(self) -> Sequence[int]: ...

    def stats(self) -> Sequence[float]: ...

    def legal(self) -> Any: ...

    def only(self) -> Any:
        """The one legal action, or None if there are several."""

    def mask(self) -> bytes:
        """`legal`, as a record holds it."""

    def observation(self) -> dict[str, Any]: ...

    def observation_bytes(self) -> bytes:
        """The fields of `observation`, as a record holds them."""

    def text(self) -> str: ...

    def snapshot(self) -> str:
        """Its seed and its moves, so that no state can describe an impossible position."""

    def restore(self, state: str) -> None:
        """In place of `reset`."""

    def clone(self) -> Self: ...

    def resampled(self, seed: int) -> Self:
        """A clone, with all that the seat to act cannot see drawn anew."""


AnyGame = TypeVar("AnyGame", bound=Game)


class Server:
    """The one game of the plain requests has the number None."""

    def __init__(self, game: Game) -> None:
        self._first, self._declared = game, {"protocol": PROTOCOL, **game.declare()}
        self._records = Records(read_declaration(json.loads(ENCODE(self._declared))))
        self._seats = self._records.game.seats
        self._games: dict[int | None, Game] = {}
        #: By game: each seat's return, and the rewards that its last request paid.
        self._paid: dict[int | None, tuple[Sequence[float], list[float]]] = {}
        self._kept: OrderedDict[str, Game] = OrderedDict()

    def answer(self, request: Mapping[str, Any]) -> tuple[dict[str, Any], Iterable[bytes]]:
        """The reply's own keys, and the records that follow it, which are made as they are read."""
        kind = request["type"]
        if kind not in (ACT_BATCH, SUGGEST_BATCH, RESET_BATCH):
            return self._answer_one(kind, request), ()
        numbers, records = request["games"], self._records
        if kind == SUGGEST_BATCH:
            actions = (self._game(number).suggest(request["agent"]) for number in numbers)
            packed = (records.action.pack(*a if isinstance(a, list) else [a]) for a in actions)
            return {"bytes": len(numbers) * records.action.size}, packed
        views = self._act_in_each(request) if kind == ACT_BATCH else self._reset_each(request)
        return {"bytes": len(numbers) * records.size}, views

    def _answer_one(self, kind: str, request: Mapping[str, Any]) -> dict[str, Any]:
        match kind:
            case "act":
                self._game(None).act(request["action"])
                self._pay(None)
                return {"view": self._view(None)}
            case "suggest":
                return {"action": self._game(None).suggest(request["agent"])}
            case "reset":
                self._reset(None, request.get("full_seed") or request["seed"], request)
                self._pay(None)
                return {"view": self._view(None)}
            case "view":
                number = request.get("game")
                return {"view": self._view(number) | {"text": self._game(number).text()}}
            case "snapshot":
                return {"state": self._snapshot(None)}
            case "snapshot_batch":
                return {"states": list(map(self._snapshot, request["games"]))}
            case "restore":
                self._restore(None, request["state"], request.get("seed"))
                return {}
            case "restore_batch":
                for each in zip(request["games"], request["states"], request["seeds"], strict=True):
                    self._restore(*each)
                return {}
            case "hello":
                return {"game": self._declared, "offers": [BATCH, *self._first.offers]}
            case "shutdown":
                return {}
            case other:
                raise ValueError(f"there is no request of type {other!r}")

    def _game(self, number: int | None) -> Game:
        if number not in self._games:
            raise ValueError("no game has started, so reset first")
        return self._games[number]

    def _reset(self, number: int | None, seed: Any, request: Mapping[str, Any]) -> None:
        game = shallow_copy(self._first)
        game.reset(int(seed), request.get("options") or {})
        self._games[number], self._paid[number] = game, ([0.0] * self._seats, [])

    def _snapshot(self, number: int | None) -> str:
        game = self._game(number)
        if (state := game.snapshot()) not in self._kept and not game.over:
            self._keep(state, game.clone())
        return state

    def _restore(self, number: int | None, state: object, seed: int | None) -> None:
        if not isinstance(state, str):
            raise ValueError("the state is not one of this game's snapshots")
        if seed is not None and RESAMPLE not in self._first.offers:
            raise ValueError("this game cannot resample")
        if (kept := self._kept.pop(state, None)) is None:
            (kept := shallow_copy(self._first)).restore(state)
        self._keep(state, kept)
        self._games[number] = game = kept.clone() if seed is None else kept.resampled(int(seed))
        self._paid[number] = game.returns(), [0.0] * self._seats

    def _keep(self, state: str, game: Game) -> None:
        self._kept[state] = game
        if len(self._kept) > MAX_KEPT_SNAPSHOTS:
            self._kept.popitem(last=False)

    def _pay(self, number: int | None) -> list[float]:
        returns = self._games[number].returns()
        rewards = list(map(operator.sub, returns, self._paid[number][0]))
        self._paid[number] = returns, rewards
        return rewards

    def _view(self, number: int | None) -> dict[str, Any]:
        game = self._game(number)
        view = {
            "seat": game.seat,
            "turn": game.turn,
            "observation": game.observation(),
            "rewards": self._paid[number][1],
        }
        if names := self._records.game.stats:
            view["stats"] = dict(zip(names, game.stats(), strict=True))
        return view | ({"result": game.result()} if game.over else {"legal": game.legal()})

    def _reset_each(self, request: Mapping[str, Any]) -> Iterator[bytes]:
        for number, seed in zip(request["games"], request["full_seeds"], strict=True):
            self._reset(number, seed, request)
            yield self._record(number, [0] * self._seats)

    def _act_in_each(self, request: Mapping[str, Any]) -> Iterator[bytes]:
        numbers, forced = request["games"], request.get("play_forced")
        seatings = request.get("agents") or [[None] * self._seats] * len(numbers)
        most = range(min(request.get("max_moves", 1), MAX_MOVES) - 1)
        for number, action, agents in zip(numbers, request["actions"], seatings, strict=True):
            game, moves = self._game(number), [0] * self._seats
            moves[game.seat] = 1
            game.act(action)
            for _ in most:
                if game.over:
                    break
                agent = agents[seat := game.seat]
                only = game.only() if forced or agent else None
                if only is None and not agent:
                    break
                game.act(game.suggest(agent) if only is None else only)
                moves[seat] += 1
                if only is None and agent == SEARCHING_AGENT:
                    break
            yield self._record(number, moves)

    def _record(self, number: int, moves: list[int]) -> bytes:
        game, records = self._games[number], self._records
        over = game.over
        result = game.result() if over else [0] * self._seats
        head = records.head.pack(
            game.seat, over, game.turn, *result, *moves, *self._pay(number), *game.stats()
        )
        return (
            head + (bytes(records.mask_bytes) if over else game.mask()) + game.observation_bytes()
        )


def shallow_copy(game: AnyGame) -> AnyGame:
    """Five times as fast as `copy.copy`, and a search makes two for each move."""
    twin = object.__new__(type(game))
    twin.__dict__ = game.__dict__.copy()
    return twin


def serve(game: Game) -> int:
    """Answers requests until it is told to shut down or its input ends."""
    # Whatever else prints, in Python or in C++, goes to the log and not among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    server = Server(game)
    for line in filter(bytes.strip, sys.stdin.buffer):
        if _reply_to(line, server, replies) == "shutdown":
            break
    return SUCCESS


def _reply_to(line: bytes, server: Server, replies: BinaryIO) -> str | None:
    """Returns the request's type, or None if it was refused."""
    number, has_begun = None, False

    def send(pieces: list[bytes]) -> None:
        replies.write(b"".join(pieces))
        replies.flush()

    try:
        request = json.loads(line)
        number = request["id"]
        body, records = server.answer(request)
        unsent = [ENCODE({"id": number, "ok": True, **body}).encode() + b"\n"]
        due = monotonic() + PATIENCE_SECONDS
        for record in records:
            unsent.append(record)
            if monotonic() > due:
                send(unsent)
                unsent, has_begun, due = [], True, monotonic() + PATIENCE_SECONDS
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        if has_begun:  # The reply has said "ok" already.
            raise
        malformed = f"the request is malformed ({one_line(error)})"
        message = str(error) if isinstance(error, ValueError) else malformed
        send([ENCODE({"id": number, "ok": False, "error": {"message": message}}).encode(), b"\n"])
        return None
    send(unsent)
    return str(request["type"])
