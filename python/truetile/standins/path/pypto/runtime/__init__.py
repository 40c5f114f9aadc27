"""pypto.runtime"""

from pypto.runtime.runner import RunConfig, execute_compiled, run
from truetile.frontends.pl.workers import DeviceTensor, StackedDeviceTensor, Worker

ChipWorker = DistributedWorker = Worker
