"""The page for RoyaleLearn's users runs. See .ci/royalegym."""

from contextlib import closing

import pytest

from tests.docs.reader import Reader
from tests.docs.test_pages import follow

pytest.importorskip("royalegym", reason="needs the royalegym extra and Python 3.12")


@pytest.mark.timeout(900)
def test_a_reader_can_follow_the_page(tmp_path):
    with closing(Reader(tmp_path, None)) as reader:
        follow(reader, "docs/royale-gym.md")
    assert (reader.folder / "battle.msgpack").exists()
