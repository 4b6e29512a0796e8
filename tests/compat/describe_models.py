"""`describe_models.py LIBRARY MODEL...` prints what a client learns of each model, as JSON."""

import ctypes as c
import json
import sys
from pathlib import Path
from typing import Any


class Quantization(c.Structure):
    _fields_ = (("scale", c.c_float), ("zero_point", c.c_int32))


class Handle(c.c_void_p):
    """Unlike its base, it is not turned into an int."""


def describe(library: c.CDLL, path: str) -> dict[str, Any]:
    def call(name: str, *arguments: Any, gives: Any = c.c_int) -> Any:
        function = getattr(library, f"TfLite{name}")
        function.restype = gives
        return function(*arguments)

    def tensor(kind: str, position: int) -> list[Any]:
        handle = call(f"InterpreterGet{kind}Tensor", interpreter, position, gives=Handle)
        params = call("TensorQuantizationParams", handle, gives=Quantization)
        return [
            repr(call("TensorName", handle, gives=c.c_char_p)),
            call("TensorType", handle),
            [call("TensorDim", handle, axis) for axis in range(call("TensorNumDims", handle))],
            call("TensorByteSize", handle),
            [params.scale, params.zero_point],
        ]

    def tensors() -> dict[str, list[Any]]:
        counts = {
            kind: call(f"InterpreterGet{kind}TensorCount", interpreter)
            for kind in ("Input", "Output", "Variable")
        }
        return {kind: [tensor(kind, i) for i in range(count)] for kind, count in counts.items()}

    model = call("ModelCreateFromFile", path.encode(), gives=Handle)
    interpreter = call("InterpreterCreate", model, None, gives=Handle)
    facts = {
        "signatures": [
            repr(call("InterpreterGetSignatureKey", interpreter, i, gives=c.c_char_p))
            for i in range(call("InterpreterGetSignatureCount", interpreter))
        ],
        "inputs": tensors()["Input"],
        "allocation": call("InterpreterAllocateTensors", interpreter),
        "tensors": tensors(),
    }
    call("InterpreterDelete", interpreter)
    call("ModelDelete", model)
    return facts


if __name__ == "__main__":
    loaded = c.CDLL(sys.argv[1])
    json.dump({Path(path).name: describe(loaded, path) for path in sys.argv[2:]}, sys.stdout)
