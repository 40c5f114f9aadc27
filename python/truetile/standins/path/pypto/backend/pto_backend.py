"""What a script catches when it expects its kernel to be rejected."""

from truetile.errors import KernelError

PartialCodegenError = KernelError
