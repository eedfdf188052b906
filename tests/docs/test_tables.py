import pytest

from docs.generate import PAGES, TABLES
from envs.slay.manual import BLOCK, with_current_tables


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_generated_tables_are_the_codes(page):
    text = page.read_text(encoding="utf-8")
    assert text == with_current_tables(text, TABLES), "run: python docs/generate.py"


def test_every_table_is_on_a_page():
    shown = {found[2] for page in PAGES for found in BLOCK.finditer(page.read_text("utf-8"))}
    assert shown == TABLES.keys()
