"""Puts the interpreter's findings in this language's terms."""

from dataclasses import dataclass, field, replace

from truetile.findings import Finding, Location, Note
from truetile.frontends import core_wording


@dataclass
class Wording(core_wording.Wording):
    advice: dict[str, str] = field(default_factory=dict)  # by the message of a `require`
    # Where a core reads a scalar from memory that only the other side has.
    foreign_reads: set[Location] = field(default_factory=set)
    # The origins of elements that an op leaves open by design: the lanes that vmask drops, and
    # the rest of a buffer that a compacting store fills.
    left_open: set[Location] = field(default_factory=set)
    # Stores from registers to buffers that the language's compiler places.
    register_stores: set[Location] = field(default_factory=set)

    def restate(self, finding: Finding) -> Finding:
        origins = {note.location for note in finding.notes}
        if finding.code == "undefined-value" and origins & self.foreign_reads:
            message = (
                "both sides of a mixed kernel need a scalar from memory that only one has, which "
                "is not implemented"
            )
            finding = replace(finding, code="unsupported", message=message, help="read it from GM")
        elif finding.message.startswith("an undefined value reaches") and origins & self.left_open:
            advice = "if the caller reads only the elements that were selected, nothing is wrong"
            finding = replace(finding, severity="warning", help=advice)
        elif finding.code == "out-of-bounds" and finding.location in self.register_stores:
            note = Note(
                "a device overwrites whatever its compiler has placed there, which may be nothing; "
                "placing buffers in UB is not implemented"
            )
            advice = "enlarge the buffer, or give the store a mask that ends with it"
            finding = replace(finding, notes=(note, *finding.notes), help=advice)
        elif finding.code == "unwritten-output":
            # Directions are inferred, so the author has promised nothing.
            finding = replace(finding, severity="note", label="", help="")
        elif finding.message in self.advice:
            finding = replace(finding, help=self.advice[finding.message])
        return super().restate(finding)
