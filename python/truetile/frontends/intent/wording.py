"""Findings that the Intent DSL judges, or would mend, otherwise than the interpreter says."""

from dataclasses import replace

from truetile.findings import Finding


def restate(finding: Finding) -> Finding:
    if finding.code == "race":
        advice = (
            "give each point of I.parallel its own elements, or use I.scatter_reduce or I.atomic"
        )
        return replace(finding, severity="error", help=advice)
    if finding.code == "out-should-be-inout":
        message = "this uses elements of an Out that the kernel has not written"
        return replace(finding, code="undefined-value", severity="error", message=message)
    return finding
