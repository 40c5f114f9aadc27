"""Workers, and tensors that stay on a device between calls. A device's memory is the host's."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from truetile.frontends.pl.compiled import Compiled

if TYPE_CHECKING:
    import torch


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


class Finished:
    """Stands for the handle of a submitted call, which here has ended before it is given."""

    done = True

    def result(self, timeout: float | None = None) -> None:
        """A failure was raised by the submission."""

    wait = result


class Worker:
    """Stands for ChipWorker and DistributedWorker. Its other options change no value."""

    def __init__(
        self,
        compiled: Compiled | Sequence[Compiled] = (),
        config: Any = None,
        *,
        callbacks: Mapping[str, Callable[..., Any]] | None = None,
        sub_worker_overrides: Mapping[str, Callable[..., Any]] | None = None,
        persistent: bool = False,
        reset_persistent_windows: bool | None = None,
        **options: Any,
    ) -> None:
        programs = compiled if isinstance(compiled, Sequence) else [compiled]
        given = {**(sub_worker_overrides or {}), **(callbacks or {})}
        retains_windows = persistent and reset_persistent_windows is False
        # ChipWorker's first argument is its config.
        self._prepared = {
            program: program.for_worker(given, retains_windows)
            for program in programs
            if isinstance(program, Compiled)
        }
        self._registered: set[Compiled] = set()
        known = {name for program in self._prepared.values() for name in program.host_functions}
        if unknown := given.keys() - known:
            raise ValueError(f"{min(unknown)} is not a Python function of the program")

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._registered.clear()

    def release_inherited_host_tensor_refs(self) -> None:
        """It keeps none."""

    @property
    def aicpu_dlopen_count(self) -> int:
        """How many programs it has been given to load."""
        return len(self._registered)

    def run(self, compiled: Compiled, *args: Any, config: Any = None) -> Any:
        return self._prepared.get(compiled, compiled)(*args)

    def submit(self, compiled: Compiled, *args: Any, config: Any = None) -> Finished:
        self.run(compiled, *args)
        return Finished()

    def __call__(self, *args: Any, config: Any = None) -> Any:
        if len(self._prepared) != 1:
            raise TypeError("this worker has several programs, or none; name one with run()")
        return self.run(*self._prepared, *args)

    def register(self, compiled: Compiled) -> Callable[..., Any]:
        self._registered.add(compiled)
        return lambda *args, config=None: self.run(compiled, *args)

    def alloc_tensor(
        self, shape: Sequence[int], dtype: "torch.dtype", *, init: Any = None, worker_id: int = 0
    ) -> DeviceTensor:
        import torch

        tensor = torch.zeros(tuple(shape), dtype=dtype)
        if init is not None and (init.shape, init.dtype) != (tensor.shape, dtype):
            raise ValueError(f"init must be a {dtype} tensor of shape {list(shape)}")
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
