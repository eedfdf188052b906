"""A harness's faults, as errors that the trainer and the commands know."""

from collections.abc import Iterator
from contextlib import contextmanager

from envs.errors import SparringError
from harnesses import HarnessError


class GameError(HarnessError, SparringError):
    pass


@contextmanager
def as_game_errors() -> Iterator[None]:
    try:
        yield
    except HarnessError as error:
        raise GameError(str(error)) from None
