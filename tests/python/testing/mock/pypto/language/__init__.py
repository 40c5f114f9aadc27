"""pl"""

from pypto.jit import JITFunction, jit  # noqa: F401
from pypto.language.op import define as _define
from pypto.language.op import tensor_ops as tensor
from pypto.language.typing import DynVar, InOut, Out, Scalar, Tensor  # noqa: F401
from pypto.pypto_core import DataType, Level  # noqa: F401

FP16, FP32, INT32 = DataType.FP16, DataType.FP32, DataType.INT32
create_tensor, dynamic = tensor.create, DynVar
for _name in ("add", "mul", "sub", "cast", "row_sum", "at", "range", "spmd", "levitate"):
    globals()[_name] = _define("pypto.language.op.unified_ops", _name)
