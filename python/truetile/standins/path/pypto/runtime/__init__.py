"""pypto.runtime"""

from pypto.runtime.runner import RunConfig, execute_compiled, run
