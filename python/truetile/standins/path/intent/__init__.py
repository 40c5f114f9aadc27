"""truetile's stand-in for the Intent DSL."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from intent import language
from truetile.errors import InputError, KernelError, TruetileError
from truetile.frontends.intent.artifact import Artifact
from truetile.frontends.intent.definition import Definition
from truetile.frontends.intent.helper import Helper
from truetile.frontends.standin import refuse
from truetile.session import current_session

IntentError = TruetileError
LanguageUseError = DefinitionError = InputError
FrontendError = CompilationStageError = KernelError
KernelDefinition, HelperDefinition, CompiledArtifact = Definition, Helper, Artifact


def _decorate(kind: type, function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    if options:
        raise InputError(f"this decorator takes no options, and is given {', '.join(options)}")
    if function is None:
        return partial(_decorate, kind)
    if not inspect.isfunction(function):
        raise InputError(f"a kernel must be a function, not {type(function).__name__}")
    return kind(function)


kernel = partial(_decorate, Definition)
fn = partial(_decorate, Helper)


def jit(
    definition: Definition, *, constexprs: Mapping[str, Any] | None = None, **settings: Any
) -> Artifact:
    """No target, backend or option changes an exact result."""
    return Artifact(definition, constexprs)


def compile(definition: Definition, **settings: Any) -> Artifact:
    """As `jit`, but a fault in the kernel is reported now, for whatever sizes."""
    artifact = jit(definition, **settings)
    current_session().lower(artifact, {})
    return artifact


class _Settings(SimpleNamespace):
    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__(**named)


def __getattr__(name: str) -> type:
    if not name.endswith(("Target", "Options", "Capabilities")):
        refuse(__name__, name)
    return _Settings
