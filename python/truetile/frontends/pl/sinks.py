"""Inputs that an entry passes only because a function that it calls needs somewhere to write."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from truetile.findings import Finding, Location
from truetile.frontends.pl.values import Tensor
from truetile.signature import Parameter


def unreturned(
    parameters: Sequence[Parameter], arguments: Mapping[str, Any], results: Sequence[Any]
) -> set[Location | None]:
    """Where the parameters are declared that an entry leaves out, if it lists its results."""
    returned = {result.place for result in results if isinstance(result, Tensor)}
    declared = {arguments[p.name].view: p.location for p in parameters if not p.is_scalar}
    if not returned or not returned <= declared.keys():
        return set()
    return {location for view, location in declared.items() if view not in returned}


def excuse_sinks(unwanted: Collection[Location | None], finding: Finding) -> Finding:
    """A store that a device does not copy back loses nothing if the entry does not want it."""
    if finding.code != "write-to-input" or not finding.location or not finding.location.caller:
        return finding
    is_sink = finding.notes[0].location in unwanted
    return replace(finding, severity="warning") if is_sink else finding
