"""pypto.runtime"""

from pypto.runtime.runner import RunConfig, RunResult, execute_compiled, run
from pypto.runtime.tensor_spec import ScalarSpec, TensorSpec
from truetile.frontends.pl.workers import DeviceTensor, StackedDeviceTensor, Worker

ChipWorker = DistributedWorker = Worker
