"""LiteRT, behind the same calls as native.Request."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

Array = NDArray[Any]

KERNELS = {
    "default": OpResolverType.AUTO,  # XNNPACK where it can: what LiteRT's users get
    "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "reference": OpResolverType.BUILTIN_REF,
}


class LiteRT:
    def __init__(
        self, source: bytes | Path, kernels: str = "default", threads: int = 1, **options: Any
    ) -> None:
        self.interpreter = Interpreter(
            model_path=str(source) if isinstance(source, Path) else None,
            model_content=source if isinstance(source, bytes) else None,
            num_threads=threads,
            experimental_op_resolver_type=KERNELS[kernels],
            **options,
        )
        self.inputs: list[dict[str, Any]] = self.interpreter.get_input_details()
        self._outputs = [detail["index"] for detail in self.interpreter.get_output_details()]
        self._shapes: list[tuple[int, ...]] | None = None

    def set_inputs(self, inputs: Sequence[Array]) -> None:
        shapes = [array.shape for array in inputs]
        if shapes != self._shapes:
            for detail, shape in zip(self.inputs, shapes, strict=True):
                self.interpreter.resize_tensor_input(detail["index"], shape)
            self.interpreter.allocate_tensors()
            self._shapes = shapes
        for detail, array in zip(self.inputs, inputs, strict=True):
            self.interpreter.set_tensor(detail["index"], array)

    def infer(self, inputs: Sequence[Array]) -> list[Array]:
        self.set_inputs(inputs)
        self.interpreter.invoke()
        return [self.tensor(index) for index in self._outputs]

    def shape(self, index: int) -> list[int]:
        return list(self.interpreter._interpreter.TensorSize(index, 0).tolist())

    def tensor(self, index: int) -> Array:
        if 0 in (shape := self.shape(index)):  # get_tensor refuses these
            return np.empty(shape, self.interpreter._interpreter.TensorType(index, 0))
        return np.asarray(self.interpreter.get_tensor(index))
