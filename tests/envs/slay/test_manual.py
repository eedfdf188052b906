from pathlib import Path

import pytest

from envs.slay.manual import with_current_tables

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize("name", ["slay-rules.md", "slay-content.md"])
def test_the_tables_in_the_docs_are_the_engines(name):
    page = (DOCS / name).read_text("utf-8")
    assert "<!-- table: " in page
    assert page == with_current_tables(page), f"run: python -m envs.slay.manual docs/{name}"


def test_a_stale_table_is_rewritten():
    page = with_current_tables("Before\n<!-- table: potions -->\nstale\n<!-- end -->\nAfter\n")
    assert page.startswith("Before\n") and page.endswith("After\n")
    assert "stale" not in page and "Fairy in a Bottle (`FairyPotion`)" in page
