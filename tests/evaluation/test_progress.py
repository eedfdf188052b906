import io
import sys
import time

import pytest

from evaluation import progress
from evaluation.progress import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
@pytest.mark.parametrize(("total", "text"), [(2000, "1,001 of 2,000 games"), (None, "1,001 games")])
def test_long_work_shows_its_count_even_while_no_game_ends(monkeypatch, stream, total, text):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stderr := stream())
    for name in ("SECONDS_BEFORE_BAR", "SECONDS_BEFORE_LINE", "SECONDS_BETWEEN_REDRAWS"):
        monkeypatch.setattr(progress, name, 0.01)
    with progress_bar(total, label="[red]") as advance:
        advance(1001)
        deadline = time.monotonic() + 30
        while text not in stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert text in stderr.getvalue() and "[red]" in stderr.getvalue()


def test_quick_work_shows_nothing(capsys):
    with progress_bar(1) as advance:
        advance(1)
    assert capsys.readouterr() == ("", "")
