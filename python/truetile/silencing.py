"""Leaves out the findings that the user has seen and accepts."""

import linecache
import re
from collections.abc import Collection

from truetile.findings import Finding

_COMMENT = re.compile(r"#\s*truetile:\s*ignore\[([^\]]*)\]")


def split_codes(text: str) -> list[str]:
    return [code.strip() for code in text.split(",")]


def is_silenced(finding: Finding, codes: Collection[str]) -> bool:
    """By its code, or by a comment on one of its lines or on those of a call that leads there."""
    if finding.code in codes:
        return True
    place = finding.location
    while place:
        for number in range(place.line, max(place.line, place.end_line) + 1):
            comment = _COMMENT.search(linecache.getline(place.file, number))
            if comment and finding.code in split_codes(comment[1]):
                return True
        place = place.caller
    return False
