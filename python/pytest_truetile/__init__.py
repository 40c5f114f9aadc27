"""pytest's --truetile switch.

pytest loads this into every run, so it lies outside the truetile package, whose import is slow.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--truetile",
        action="store_true",
        help="run kernels on truetile's stand-ins for pypto and intent",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.truetile:
        import truetile

        try:
            truetile.enable_standins()
        except truetile.InputError as error:
            raise pytest.UsageError(f"--truetile: {error}") from None
