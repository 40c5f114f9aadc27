"""Workers, and tensors that stay on a device between calls. A device's memory is the host's."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from truetile.arrays import to_torch
from truetile.errors import InputError
from truetile.frontends.pl.compiled import Compiled
from truetile.frontends.pl.enums import ParamDirection
from truetile.kernel import Kernel

if TYPE_CHECKING:
    import torch

_DIRECTIONS = {"in": ParamDirection.In, "out": ParamDirection.Out, "inout": ParamDirection.InOut}


@dataclass(eq=False)
class DeviceTensor:
    tensor: "torch.Tensor"

    @property
    def data_ptr(self) -> int:
        return self.tensor.data_ptr()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    @property
    def dtype(self) -> "torch.dtype":
        return self.tensor.dtype

    @property
    def nbytes(self) -> int:
        return self.tensor.nbytes


class StackedDeviceTensor(DeviceTensor):
    """One shard for each rank, along the first axis. The shards move into one tensor, since a
    kernel takes them as one."""

    def __init__(
        self, shards: Sequence[DeviceTensor], full_shape: Sequence[int], worker_ids: Sequence[int]
    ) -> None:
        import torch

        super().__init__(torch.stack([shard.tensor for shard in shards]).reshape(*full_shape))
        self.shards, self.full_shape, self.worker_ids = tuple(shards), self.shape, tuple(worker_ids)
        for shard, part in zip(shards, self.tensor, strict=True):
            shard.tensor = part

    def __getitem__(self, rank: int) -> DeviceTensor:
        return self.shards[rank]


class Worker:
    """Stands for ChipWorker and DistributedWorker. Its other options change no value."""

    def __init__(
        self,
        compiled: Compiled | Sequence[Compiled] = (),
        config: Any = None,
        *,
        callbacks: Mapping[str, Callable[..., Any]] | None = None,
        **options: Any,
    ) -> None:
        self._programs = [compiled] if isinstance(compiled, Compiled) else list(compiled)
        self._registered: set[Compiled] = set()
        for program in self._programs:
            if isinstance(program, DistributedCompiledProgram):
                program.bind_callbacks(callbacks or {})

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._registered.clear()

    @property
    def aicpu_dlopen_count(self) -> int:
        """How many programs it has been given to load."""
        return len(self._registered)

    def run(self, compiled: Compiled, *args: Any, config: Any = None) -> Any:
        return compiled(*(arg.tensor if isinstance(arg, DeviceTensor) else arg for arg in args))

    def __call__(self, *args: Any, config: Any = None) -> Any:
        if len(self._programs) != 1:
            raise InputError("this worker has several programs, or none; name one with run()")
        return self.run(self._programs[0], *args)

    def register(self, compiled: Compiled) -> Callable[..., Any]:
        self._registered.add(compiled)
        return lambda *args, config=None: self.run(compiled, *args)

    def alloc_tensor(
        self, shape: Sequence[int], dtype: "torch.dtype", *, init: Any = None, worker_id: int = 0
    ) -> DeviceTensor:
        import torch

        tensor = torch.zeros(tuple(shape), dtype=dtype)
        return DeviceTensor(tensor if init is None else tensor.copy_(init))

    def alloc_stacked_tensor(
        self, host: "torch.Tensor", *, worker_ids: Sequence[int] | None = None
    ) -> StackedDeviceTensor:
        shards = [DeviceTensor(part) for part in host]
        return StackedDeviceTensor(shards, host.shape, worker_ids or range(len(shards)))

    def free_tensor(self, tensor: DeviceTensor, *, worker_id: int = 0) -> None:
        """Its memory goes with the last reference to it."""

    free_stacked_tensor = free_tensor

    def copy_from(self, to: int, source: int, nbytes: int, *, worker_id: int = 0) -> None:
        ctypes.memmove(to, source, nbytes)

    copy_to = copy_from

    def copy_stacked_from(self, stacked: StackedDeviceTensor, host: "torch.Tensor") -> None:
        host.copy_(stacked.tensor)


class DistributedCompiledProgram(Compiled):
    def __init__(self, kernel: Kernel, callbacks: Sequence[str]) -> None:
        """`callbacks` names the host functions that have no body."""
        super().__init__(kernel)
        self._callbacks = callbacks

    def _get_metadata(self) -> tuple[list[SimpleNamespace], list[int], list[Any]]:
        parameters = self._kernel.parameters
        infos = [
            SimpleNamespace(name=p.name, direction=_DIRECTIONS[p.direction]) for p in parameters
        ]
        return infos, [i for i, p in enumerate(parameters) if p.direction == "out"], []

    def bind_callbacks(self, callbacks: Mapping[str, Callable[..., Any]]) -> None:
        """Each takes one list of tensors."""

        def adapted(callback: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *arrays: callback([to_torch(array) for array in arrays])

        self.host_functions.update({name: adapted(f) for name, f in callbacks.items()})
        if missing := [name for name in self._callbacks if name not in self.host_functions]:
            raise ValueError(f"callbacks has no function for {', '.join(missing)}")

    def prepare(self, config: Any = None, **options: Any) -> Worker:
        return Worker(self, **options)
