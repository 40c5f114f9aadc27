"""The real runtime's logging, of which there is none here."""


def configure_log(level: object) -> None:
    """Accepts any level."""
