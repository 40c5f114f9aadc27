"""How lowering says no."""


class Refusal(Exception):  # noqa: N818
    """The stager turns this into a finding at the source that it is working on."""

    code = "invalid-kernel"

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


class Invalid(Refusal):
    """The language forbids this."""


class Unsupported(Refusal):
    """truetile does not implement this."""

    code = "unsupported"
