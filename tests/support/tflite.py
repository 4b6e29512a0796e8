"""Writes TFLite models, valid or not, without TensorFlow.

    model = Model()
    graph = model.graph()
    x = graph.input((1, 4))
    y = graph.op("SOFTMAX", [x], graph.tensor((1, 4)), beta=1.0)
    graph.outputs = [y]
    data = model.to_bytes()

Options are the schema's fields in snake case. Nothing is checked against an operator's rules.
"""

from __future__ import annotations

import io
import math
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = range(6)

BUILTIN_CODES: dict[str, int] = {
    name: code for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}

# The options tables whose names do not follow from the operator's.
_SHARED_OPTIONS = {
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "Reducer": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "L2Norm": "L2_NORMALIZATION",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "Conv3D": "CONV_3D_TRANSPOSE",
    "Random": "RANDOM_STANDARD_NORMAL RANDOM_UNIFORM MULTINOMIAL",
}
_OPTIONS = {
    name.removesuffix("Options").upper(): name
    for name in vars(schema.BuiltinOptions)
    if name.endswith("Options")
} | {
    operator.replace("_", ""): f"{table}Options"
    for table, operators in _SHARED_OPTIONS.items()
    for operator in operators.split()
}


def type_code(dtype: DTypeLike) -> int:
    """The schema's number for a NumPy type, or for a name such as "int4" or "resource"."""
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    return int(getattr(schema.TensorType, name.upper()))


@dataclass
class Quantization:
    scale: ArrayLike
    zero_point: ArrayLike = 0  # one value serves every channel
    axis: int = 0

    def to_schema(self) -> Any:
        scale = np.atleast_1d(np.asarray(self.scale, np.float32))
        zero_point = np.broadcast_to(self.zero_point, scale.shape).astype(np.int64)
        return schema.QuantizationParametersT(
            scale=scale, zeroPoint=zero_point, quantizedDimension=self.axis
        )


@dataclass
class BlockQuantization:
    """One scale for each run of `block_size` weights along the last axis."""

    scales: Tensor
    block_size: int

    def to_schema(self) -> Any:
        return schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.BlockwiseQuantization,
            details=schema.BlockwiseQuantizationT(self.scales.index, -1, self.block_size),
        )


@dataclass
class Sparsity:
    """How to store a constant. Its levels are the dimensions, then those of the blocks."""

    compressed: Sequence[bool]  # for each level in traversal order: CSR, or dense
    blocks: Mapping[int, int] = field(default_factory=dict)  # dimension: block size
    order: Sequence[int] | None = None
    index_type: str = "Int32"  # or "Uint16" or "Uint8"

    def encode(self, dense: Array) -> tuple[Array, Any]:
        """Gives the stored values and the table that describes them."""
        split = [
            (n // self.blocks.get(i, 1), self.blocks.get(i, 1)) for i, n in enumerate(dense.shape)
        ]
        outer = [2 * i for i in range(dense.ndim)]
        inner = [2 * i + 1 for i in self.blocks]
        unit = [2 * i + 1 for i in range(dense.ndim) if i not in self.blocks]
        tiled = dense.reshape([n for pair in split for n in pair]).transpose(outer + inner + unit)
        tiled = tiled.reshape(tiled.shape[: len(outer + inner)])
        order = list(self.order or range(tiled.ndim))

        rows, levels = tiled.transpose(order)[np.newaxis], []
        for compressed in self.compressed:
            level = schema.DimensionMetadataT(denseSize=0 if compressed else rows.shape[1])
            kept = np.ones(rows.shape[:2], bool)
            if compressed:
                kept = np.asarray((rows != 0).any(axis=tuple(range(2, rows.ndim))))
                level.format = schema.DimensionType.SPARSE_CSR
                segments = np.cumsum([0, *kept.sum(axis=1)])
                level.arraySegmentsType, level.arraySegments = self._vector(segments)
                level.arrayIndicesType, level.arrayIndices = self._vector(kept.nonzero()[1])
            rows = rows[kept]
            levels.append(level)
        return rows, schema.SparsityParametersT(order, list(self.blocks), levels)

    def _vector(self, values: Array) -> tuple[int, Any]:
        name = f"{self.index_type}Vector"
        table = getattr(schema, f"{name}T")(values.tolist())
        return getattr(schema.SparseIndexVector, name), table


@dataclass(eq=False)
class Tensor:
    index: int
    shape: Sequence[int]
    dtype: str
    name: str = ""
    data: Array | None = None
    quantization: Quantization | BlockQuantization | None = None
    signature: Sequence[int] | None = None  # the shape, with -1 where it may be resized
    variable: bool = False
    sparsity: Sparsity | None = None

    def to_schema(self, buffers: list[bytes]) -> Any:
        table = schema.TensorT(
            shape=list(self.shape),
            type=type_code(self.dtype),
            name=self.name,
            quantization=self.quantization and self.quantization.to_schema(),
            isVariable=self.variable,
            shapeSignature=self.signature,
            hasRank=True,
        )
        if self.data is not None:
            values = self.data
            if self.sparsity:
                values, table.sparsity = self.sparsity.encode(values)
            if self.dtype == "int4":
                nibbles = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.int8) & 15
                values = nibbles[::2] | nibbles[1::2] << 4
            table.buffer = len(buffers)
            buffers.append(values.tobytes())
        return table


@dataclass(eq=False)
class Operator:
    name: str  # a builtin's, or else a custom operator's
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: dict[str, Any]
    custom_options: bytes = b""
    intermediates: Sequence[Tensor] = ()

    def to_schema(self, opcode: int) -> Any:
        table = schema.OperatorT(
            opcodeIndex=opcode,
            inputs=_indices(self.inputs),
            outputs=_indices(self.outputs),
            customOptions=_bytes(self.custom_options),
            intermediates=_indices(self.intermediates) or None,
        )
        if self.options:
            name = _OPTIONS[self.name.replace("_", "")]
            table.builtinOptionsType = getattr(schema.BuiltinOptions, name)
            table.builtinOptions = getattr(schema, f"{name}T")(
                **{_camel_case(key): value for key, value in self.options.items()}
            )
        return table


@dataclass(eq=False)
class Graph:
    index: int
    tensors: list[Tensor] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)

    def tensor(
        self, shape: Sequence[int] = (), dtype: DTypeLike = "float32", **fields: Any
    ) -> Tensor:
        """Adds a tensor. `fields` are those of Tensor."""
        index = len(self.tensors)
        name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
        self.tensors.append(Tensor(index, shape, name, **{"name": f"t{index}", **fields}))
        return self.tensors[-1]

    def input(self, shape: Sequence[int], dtype: DTypeLike = "float32", **fields: Any) -> Tensor:
        self.inputs.append(self.tensor(shape, dtype, **fields))
        return self.inputs[-1]

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None, **fields: Any) -> Tensor:
        data = np.asarray(values, np.int8 if dtype == "int4" else dtype)
        return self.tensor(data.shape, dtype or data.dtype, data=data, **fields)

    def op(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        *outputs: Tensor,
        custom_options: bytes = b"",
        intermediates: Sequence[Tensor] = (),
        **options: Any,
    ) -> Any:
        """Adds an operator and gives its output, or the list of them if there is not just one."""
        self.operators.append(
            Operator(name, list(inputs), list(outputs), options, custom_options, intermediates)
        )
        return outputs[0] if len(outputs) == 1 else list(outputs)


@dataclass(eq=False)
class Model:
    graphs: list[Graph] = field(default_factory=list)
    signatures: list[Any] = field(default_factory=list)
    metadata: dict[str, bytes] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # for the zip archive that ends the file
    data_beyond: bool = False  # put constants and custom options after the FlatBuffer

    def graph(self) -> Graph:
        """Adds a subgraph; the first is the main one."""
        self.graphs.append(Graph(len(self.graphs)))
        return self.graphs[-1]

    def signature(
        self, key: str, graph: Graph, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]
    ) -> None:
        maps = [
            [schema.TensorMapT(name, tensor.index) for name, tensor in tensors.items()]
            for tensors in (inputs, outputs)
        ]
        self.signatures.append(schema.SignatureDefT(*maps, key, graph.index))

    def to_schema(self) -> Any:
        """The schema's objects, which a test can damage and then pass to `serialize`."""
        names = list(dict.fromkeys(op.name for graph in self.graphs for op in graph.operators))
        buffers = [b"", *self.metadata.values()]
        subgraphs = [
            schema.SubGraphT(
                [tensor.to_schema(buffers) for tensor in graph.tensors],
                _indices(graph.inputs),
                _indices(graph.outputs),
                [op.to_schema(names.index(op.name)) for op in graph.operators],
                f"graph{graph.index}",
            )
            for graph in self.graphs
        ]
        return schema.ModelT(
            version=3,
            operatorCodes=[_operator_code(name) for name in names],
            subgraphs=subgraphs,
            buffers=[schema.BufferT(_bytes(data)) for data in buffers],
            metadata=[schema.MetadataT(name, i) for i, name in enumerate(self.metadata, 1)],
            signatureDefs=self.signatures,
        )

    def to_bytes(self) -> bytes:
        tables = self.to_schema()
        file = io.BytesIO(_serialize_beyond(tables) if self.data_beyond else serialize(tables))
        if self.files:
            with zipfile.ZipFile(file, "a") as archive:
                for name, data in self.files.items():
                    archive.writestr(zipfile.ZipInfo(name), data)
        return file.getvalue()


class _AlignedBuilder(flatbuffers.Builder):  # type: ignore[misc]
    """Aligns buffers to 16 bytes, as the schema asks and its Python module does not do."""

    def CreateNumpyVector(self, x: Array) -> int:
        self.Prep(16, x.nbytes)
        return int(super().CreateNumpyVector(x))


def serialize(tables: Any) -> bytes:
    builder = _AlignedBuilder()
    builder.Finish(tables.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _serialize_beyond(tables: Any) -> bytes:
    holders = [(buffer, "data", "offset", "size") for buffer in tables.buffers] + [
        (op, "customOptions", "largeCustomOptionsOffset", "largeCustomOptionsSize")
        for graph in tables.subgraphs
        for op in graph.operators
    ]
    moved = []
    for table, data_field, offset_field, size_field in holders:
        if (data := getattr(table, data_field)) is not None:
            moved.append((table, offset_field, data))
            setattr(table, data_field, None)
            setattr(table, offset_field, 1)  # takes the field's room, so that the length is final
            setattr(table, size_field, data.size)
    start, tail = len(serialize(tables)), b""
    for table, offset_field, data in moved:
        offset = 16 * math.ceil((start + len(tail)) / 16)
        setattr(table, offset_field, offset)
        tail = tail.ljust(offset - start, b"\0") + data.tobytes()
    return serialize(tables) + tail


def image_metadata(
    mean: Sequence[float] = (), std: Sequence[float] = (), label_file: str | None = None
) -> dict[str, bytes]:
    """A value for `Model.metadata`: the first input's normalisation and first output's labels."""
    builder = flatbuffers.Builder()

    def table(offsets: Mapping[int, int], small: Mapping[int, int] | None = None) -> int:
        builder.StartObject(7)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, value in (small or {}).items():
            builder.PrependUint8Slot(slot, value, 0)
        return int(builder.EndObject())

    def vector_of(offset: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    source, result = {}, {}
    if mean:
        values = [builder.CreateNumpyVector(np.array(v, np.float32)) for v in (mean, std)]
        source[4] = vector_of(table({1: table(dict(enumerate(values)))}, {0: 1}))
    if label_file:
        result[6] = vector_of(table({0: builder.CreateString(label_file)}, {2: 2}))
    subgraph = table({2: vector_of(table(source)), 3: vector_of(table(result))})
    builder.Finish(table({3: vector_of(subgraph)}), b"M001")
    return {"TFLITE_METADATA": bytes(builder.Output())}


def _operator_code(name: str) -> Any:
    code = BUILTIN_CODES.get(name, BUILTIN_CODES["CUSTOM"])
    custom_name = None if name in BUILTIN_CODES else name
    version = 2 if name == "BROADCAST_TO" else 1  # the lowest that LiteRT registers
    return schema.OperatorCodeT(min(code, 127), custom_name, version, code)


def _indices(tensors: Sequence[Tensor | None]) -> list[int]:
    return [tensor.index if tensor else -1 for tensor in tensors]


def _bytes(data: bytes) -> Array | None:
    return np.frombuffer(data, np.uint8) if data else None


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)
