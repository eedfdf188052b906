"""The client's side of the protocol, without blocking, so that many games can run at once."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from harnesses.child import Child, Tail, readable
from harnesses.declaration import PROTOCOL, Declaration, listing, read_declaration, text, wrong
from harnesses.errors import HarnessError, Refused, Violation, quote
from harnesses.launch import Launch
from harnesses.records import BATCH, Records
from harnesses.view import View, read_view

Message = dict[str, Any]

#: Requests. The first is also in the `offers` of a game that answers them.
SNAPSHOT, RESTORE = "snapshot", "restore"
SNAPSHOT_BATCH, RESTORE_BATCH = "snapshot_batch", "restore_batch"
#: In `offers`: `restore` takes a seed, or the game has no secret and no chance.
RESAMPLE, NOTHING_HIDDEN = "resample", "nothing_hidden"
#: Of `restore`'s seed.
SEED_LIMIT = 1 << 31

#: The longest wait between two checks of the clock and of whether the game still runs.
POLL_SECONDS = 0.05
#: The same, while a request is too long for its pipe.
SENDING_SECONDS = 0.001
#: A longer gap between polls is our own delay (an update, a laptop's sleep), and counts as this.
MAX_GAP_SECONDS = 0.25
#: So that a game that never stops talking still runs out of time.
MAX_READS_A_POLL = 64
MAX_BANNER_LINES = 200
#: The first reply, on the line of a banner that had no newline.
AFTER_BANNER = re.compile(r'[^{]+(\{(?=.*"ok"\s*:)(?=.*"id"\s*:).*\})', re.DOTALL)
#: A game that logs this much in place of a reply is told so.
FLOOD_BYTES = 1 << 20
SHUTDOWN_SECONDS = 2.0


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


DECODE = json.JSONDecoder(parse_constant=_refuse_constant).decode
ENCODE = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Request(NamedTuple):
    kind: str
    body: Message
    #: If records follow its reply, one for each of `body["games"]`: the size of one.
    record_bytes: int = 0


class Connection:
    """Starts the game and says hello. `send` a request, and call `advance` until it is answered.

    Any violation of the protocol ends the game's process.
    """

    game: Declaration
    #: Set if the game offers `batch`.
    records: Records

    def __init__(
        self, launch: Launch, on_notification: Callable[[Message], object] | None = None
    ) -> None:
        self.launch, self._notify = launch, on_notification
        self.child = Child(launch)
        #: The type of the request that has yet to be answered.
        self.pending: str | None = None
        #: The seconds since it was sent.
        self.waited = 0.0
        self._id, self._polled, self._logged_before = 0, 0.0, 0
        self._banner, self._banner_lines = Tail(), 0
        self._notification = ""
        #: The answers so far: the position, and the last suggestion.
        self.view: View | None = None
        self.suggestion: Any = None
        #: The last snapshot, of one game or of each in a batch.
        self.states: list[Any] = []
        #: The optional requests that the game answers.
        self.offers: list[Any] = []
        #: The records that followed the last reply, if the request was for a batch of games.
        self.payload = b""
        #: That reply's `info` for each game, if it has any.
        self.infos: list[Any] = []
        #: For such a request: a record's size and their number, the reply's line once it has come,
        #: and the whole records since.
        self._expected: tuple[int, int] | None = None
        self._header: Message | None = None
        self._received = self._games_asked = 0
        self.send("hello", protocol=PROTOCOL)

    def send(self, kind: str, **body: Any) -> None:
        line = self._line(self._id + 1, kind, body)
        self._expect(kind, body)
        self.child.send(line)

    def send_batch(self, kind: str, games: list[int], record_bytes: int, **body: Any) -> None:
        """With no `record_bytes`, the reply is its line alone."""
        line = self._line(self._id + 1, kind, body := {"games": games, **body})
        self._expect(kind, body, record_bytes)
        self.child.send(line)

    def ask_all(self, requests: Sequence[Request]) -> Iterator[str]:
        """Sends them in one write, and yields each one's type as it is answered.

        Any fault, a refusal or an interruption included, ends the game: replies would be left over.
        """
        self.wait()
        numbered = enumerate(requests, self._id + 1)
        lines = b"".join(self._line(number, kind, body) for number, (kind, body, _) in numbered)
        try:
            self.child.send(lines)
            for request in requests:
                self._expect(*request)
                while not self.advance():
                    with_output([self], POLL_SECONDS)
                yield request.kind
        except BaseException:
            self.child.end()
            self.pending = None
            raise

    def _line(self, number: int, kind: str, body: Message) -> bytes:
        if self.child.ended:
            raise HarnessError(f"{self.launch.name} has been shut down. Start it again.")
        try:
            return ENCODE({"id": number, "type": kind, **body}).encode() + b"\n"
        except (TypeError, ValueError) as error:
            raise HarnessError(f"Cannot send {kind}: {error}. Use plain JSON values.") from None

    def _expect(self, kind: str, body: Message, record_bytes: int = 0) -> None:
        self._id += 1
        self.pending, self._notification = kind, ""
        self._games_asked, self._received = len(body.get("games", ())), 0
        self._expected = (record_bytes, self._games_asked) if record_bytes else None
        self.waited, self._polled = 0.0, time.monotonic()
        self._logged_before = self.child.stderr.total

    def advance(self, has_output: bool = True) -> bool:
        """Whether the answer has now come. Raises if it never will."""
        now, kind = time.monotonic(), self.pending
        self.waited += min(now - self._polled, MAX_GAP_SECONDS)
        self._polled = now
        try:
            reply = self._read_reply() if has_output else None
            if reply is None:
                self.child.send()
            if reply is None and self.waited >= min(POLL_SECONDS, self._timeout):
                reply = self._check_alive()
            if reply is not None:
                self.pending = None
                self._accept(kind, reply)
        except Violation as violation:
            raise self.fail(violation, kind) from None
        return reply is not None

    def wait(self) -> None:
        """Blocks until the last request has been answered."""
        while self.pending:
            with_output([self], POLL_SECONDS)
            self.advance()

    def ask(self, kind: str, **body: Any) -> None:
        """Sends a request once the last has been answered, and waits for its own answer."""
        self.wait()
        self.send(kind, **body)
        self.wait()

    def text(self, **body: Any) -> str:
        """The position for people, or why the game refuses to show it."""
        try:
            self.ask("view", **body)
        except Refused as refusal:
            return str(refusal)
        assert self.view is not None
        return self.view.text or text(json.dumps(self.view.raw, ensure_ascii=False), "view")

    def as_crash(self, fault: Violation | HarnessError, request: str | None) -> HarnessError:
        """Ends the game, if the fault has not, and gives the error to report."""
        if isinstance(fault, Refused):
            return self.fail(Violation(fault.cause))
        return fault if isinstance(fault, HarnessError) else self.fail(fault, request)

    def fail(self, violation: Violation, request: str | None = None) -> HarnessError:
        """Ends the game, and gives the error to raise."""
        self.child.end()
        self.pending = None
        return HarnessError(self._explain(violation, f", asked for {request}," if request else ""))

    def _accept(self, kind: str | None, reply: Message) -> None:
        if not reply["ok"]:
            error = reply.get("error")
            cause = error.get("message", error) if isinstance(error, dict) else error
            said = f"refused {kind}: {self.launch.quote(str(cause))}."
            refusal = Refused(self._explain(said))
            refusal.cause = said
            raise refusal
        if kind == "hello":
            self.game = read_declaration(reply.get("game"))
            self.offers = offers if isinstance(offers := reply.get("offers"), list) else []
            if BATCH in self.offers:
                self.records = Records(self.game)
        elif kind == "suggest":
            self.suggestion = action = reply.get("action")
            if self.view is None or action not in self.view.legal:
                raise Violation(f"suggested {quote(action)}. Put one of view.legal in action.")
        elif kind in (SNAPSHOT, SNAPSHOT_BATCH):
            self.states = [reply.get("state")]
            if kind == SNAPSHOT_BATCH:
                count = self._games_asked
                self.states = listing(reply.get("states"), "states", count, "one for each game")
            if None in self.states:
                raise wrong("state", None, "any JSON value from which restore can go on")
        elif self._expected is None and kind not in (RESTORE, RESTORE_BATCH):
            self.view = read_view(reply, self.game)

    @property
    def _starting(self) -> bool:
        return self._id == 1

    @property
    def _timeout(self) -> float:
        return self.launch.startup_timeout if self._starting else self.launch.reply_timeout

    def _read_reply(self) -> Message | None:
        for _ in range(MAX_READS_A_POLL):
            if (reply := self._take_reply()) is not None:
                return reply
            is_late = time.monotonic() - self._polled > POLL_SECONDS
            if is_late or not self.child.read(in_line=self._header is None):
                return None
        return self._take_reply()

    def _take_reply(self) -> Message | None:
        while self._header is None:
            if (line := self.child.take_line()) is None:
                return None
            reply = self._read_line(line)
            if reply is not None and (self._expected is None or not reply["ok"]):
                return reply
            self._header = reply
        assert self._expected is not None
        size, count = self._expected
        if (stated := self._header.get("bytes")) != size * count:
            raise wrong("bytes", stated, f"{size * count}: a record of {size} for each game")
        if (payload := self.child.take_bytes(size * count)) is None:
            if (received := len(self.child.unread) // size) > self._received:
                self._received, self.waited = received, 0.0  # Each game has its own time.
            return None
        self.payload, reply, self._header = payload, self._header, None
        infos = reply.get("infos")
        self.infos = [] if infos is None else listing(infos, "infos", count, "one for each game")
        return reply

    def _read_line(self, data: bytearray) -> Message | None:
        if not (line := data.decode("utf-8-sig", "replace").strip()):
            return None
        if self._starting and (reply := AFTER_BANNER.fullmatch(line)):
            line = reply[1]
        if self._starting and not line.startswith("{"):
            self._banner.add(self.launch.redact(line).encode() + b"\n")
            self._banner_lines += 1
            if self._banner_lines <= MAX_BANNER_LINES:
                return None
            raise Violation(f"printed over {MAX_BANNER_LINES} lines first. Log to stderr.")
        if "\ufffd" in line and "\ufffd".encode() not in data:
            raise Violation(f"printed {self.launch.quote(line)} in another encoding. Write UTF-8.")
        try:
            message = DECODE(line)
            if not isinstance(message, dict):
                raise ValueError("not an object")
        except (ValueError, RecursionError) as error:
            raise Violation(
                f"printed broken JSON ({error}): {self.launch.quote(line)}. Print one object a "
                "line, and log to stderr."
            ) from None
        if "id" not in message or (message["id"] is None and message.get("ok") is None):
            self._notification = line
            if self._notify:
                self._notify(message)
            return None
        if message["id"] != self._id or message["id"] is True:
            raise Violation(
                f"answered with the wrong id: {quote(message['id'])}, not {self._id}. Answer each "
                "request once, with its own id."
            )
        if not isinstance(message.get("ok"), bool):
            shown = self.launch.quote(line)
            raise Violation(f'sent a reply with no "ok": {shown}. Add "ok": true.')
        return message

    def _check_alive(self) -> Message | None:
        # A process that it started may hold its stdout open after it has gone.
        gone = self.child.process.poll() is not None
        if not gone and self.waited < self._timeout:
            return None
        if gone:
            readable([self.child.stdout.fileno()], POLL_SECONDS)
        self._polled = time.monotonic()
        if (reply := self._read_reply()) is not None:
            return reply
        raise self.child.why_it_stopped() if gone else self._silence()

    def _silence(self) -> Violation:
        setting = "startup_timeout" if self._starting else "reply_timeout"
        fix = f"Flush stdout after each reply, or if the game is just slow, raise {setting}."
        if self._header is not None:
            fix = f"It sent {len(self.child.unread)} of its {self._header['bytes']} bytes. {fix}"
        elif self._notification:
            fix = f'It sent {self.launch.quote(self._notification)}, but a reply needs an "id".'
        elif (unread := self.child.unread).strip():
            fix = f"It sent {self.launch.quote(unread)}, but a reply must end with a newline."
        elif (logged := self.child.stderr.total - self._logged_before) >= FLOOD_BYTES:
            fix = f"It flooded stderr with {logged >> 20:,} MB instead. Look for a loop there."
        return Violation(f"timed out with no reply in {self._timeout:g} s. {fix}")

    def _explain(self, cause: object, asked: str = "") -> str:
        lines = [f"{self.launch.name}{asked} {cause}"]
        banner = self._banner.lines() if self._starting else []
        for stream, tail in (("stdout", banner), ("stderr", self.child.log())):
            if tail:
                lines += [f"The end of its {stream}:", *(f"  {line}" for line in tail)]
        return "\n".join(lines)


def with_output(connections: Iterable[Connection], seconds: float) -> list[Connection]:
    """Those that have written something, as soon as any has or `seconds` have passed."""
    by_descriptor = {each.child.stdout.fileno(): each for each in connections}
    if any(each.child.has_unsent for each in by_descriptor.values()):
        seconds = min(seconds, SENDING_SECONDS)
    return [by_descriptor[descriptor] for descriptor in readable(by_descriptor, seconds)]


def shut_down(connections: Iterable[Connection]) -> None:
    """Asks them all to exit, and kills whatever still runs a moment later."""
    running = [each for each in connections if not each.child.ended]
    try:
        idle = [each for each in running if each.pending is None]
        for each in idle:
            each.send("shutdown")
            each.child.stdin.close()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for each in idle:
            each.child.wait(max(deadline - time.monotonic(), 0))
    finally:
        for each in running:
            each.pending = None
            each.child.end()
