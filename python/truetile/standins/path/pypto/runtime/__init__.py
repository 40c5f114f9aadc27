"""pypto.runtime"""

from functools import partial

from pypto.runtime.log_config import configure_log
from pypto.runtime.runner import RunConfig, RunResult, benchmark, execute_compiled, run
from pypto.runtime.tensor_spec import ScalarSpec, TensorSpec
from truetile.frontends.pl.workers import DeviceTensor, StackedDeviceTensor, Worker
from truetile.frontends.standin import refuse

ChipWorker = DistributedWorker = Worker

__getattr__ = partial(refuse, __name__)
