from pathlib import Path

import pytest

from truetile.manual import generated_pages

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", generated_pages())
def test_generated_page_is_current(name):
    text = (DOCS / name).read_text(encoding="utf-8")
    assert text == generated_pages()[name], "run scripts/generate-docs"
