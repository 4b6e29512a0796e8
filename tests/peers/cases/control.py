"""Branches, loops, resource variables and signatures."""

import contextlib

import numpy as np

from tests.support.tflite import Quantization

from .builder import generates


@contextlib.contextmanager
def subgraph(b, like=()):
    """Builds in a new graph, whose inputs have the types and shapes of these tensors."""
    outer, b.graph = b.graph, b.model.graph()
    for tensor in like:
        b.graph.input(tensor.shape, tensor.dtype, signature=[-1] * len(tensor.shape))
    yield b.graph
    b.graph = outer


def same(b, name, inputs, **options):
    """Adds an operator whose output is like its first input."""
    if name in ("ADD", "SUB", "MUL"):
        options["fused_activation_function"] = 0
    first = inputs[0]
    result = b.graph.tensor(
        first.shape, first.dtype, signature=first.signature, quantization=first.quantization
    )
    return b.op(name, inputs, result, **options)


def arithmetic(b, x, y):
    return same(b, b.pick("ADD", "SUB", "MAXIMUM"), [x, b.pick(y, b.data([], constant=True))])


def branch(b, condition, x, y, depth):
    indices, may_grow = [], depth == 0 and b.chance(0.3)
    for grows in (may_grow, False):
        with subgraph(b, [x, y, condition]) as graph:
            first, second, inner = graph.inputs
            if depth < 2 and b.chance(0.3):
                first, second = branch(b, same(b, "LOGICAL_NOT", [inner]), first, second, depth + 1)
            result = arithmetic(b, first, second)
            if grows:
                result = same(b, "CONCATENATION", [result, first], axis=0)
            graph.outputs = [result, second if b.chance(0.3) else same(b, "NEG", [second])]
        indices.append(graph.index)
    outputs = [b.result(shape=x.shape), b.result(shape=y.shape)]
    options = {"then_subgraph_index": indices[0], "else_subgraph_index": indices[1]}
    return b.op("IF", [condition, x, y, condition], *outputs, **options)


@generates("IF: f32 i32", weight=3)
def if_(b):
    shape = b.shape(1, 3)
    branch(b, b.given(b.values(b.pick([], [1]), dtype="bool")), b.data(shape), b.data(shape), 0)


def loop(b, limit, x, y, depth):
    carried = [b.given(np.int32(0), constant=True), limit, x, y]
    with subgraph(b, carried) as condition:
        condition.outputs = [b.op("LESS", condition.inputs[:2], b.result("bool"))]
    with subgraph(b, carried) as body:
        count, end, first, second = body.inputs
        step = b.pick("add", "add", "swap", "grow" if depth == 0 else "add", "nest")
        if step == "nest" and depth < 2:
            first, second = loop(b, count, first, second, depth + 1)[2:]
        if step == "grow":
            first = same(b, "CONCATENATION", [first, second], axis=0)
        elif step == "swap":
            # Not bare: LiteRT would copy one over the other.
            first, second = same(b, "NEG", [second]), same(b, "NEG", [first])
        else:
            first = arithmetic(b, first, second)
        body.outputs = [same(b, "ADD", [count, b.given(np.int32(1), True)]), end, first, second]
    outputs = [b.result(tensor.dtype, tensor.shape) for tensor in carried]
    options = {"cond_subgraph_index": condition.index, "body_subgraph_index": body.index}
    return b.op("WHILE", carried, *outputs, **options)


@generates("WHILE: f32 i32", weight=3)
def while_(b):
    shape = b.shape(1, 3)
    loop(b, b.operand(b.free.integers(0, 5)), b.data(shape), b.data(shape), 0)


class Variable:
    def __init__(self, b, name, shape):
        self.b, self.shape = b, shape
        self.options = {"container": b.pick("", "box"), "shared_name": name}
        self.rule = Quantization(0.05, b.between(-20, 20)) if b.quantized else None
        self.dtype = "int8" if b.quantized else b.dtype

    def fresh(self, shape, constant=False):
        values = self.b.values(shape, constant=constant, dtype=self.dtype)
        return self.b.given(values, constant, quantization=self.rule)

    def _handle(self):
        return self.b.op("VAR_HANDLE", [], self.b.result("resource"), **self.options)

    def read(self):
        value = self.b.graph.tensor(self.shape, self.dtype, quantization=self.rule)
        return self.b.op("READ_VARIABLE", [self._handle()], value)

    def assign(self, value):
        self.b.graph.op("ASSIGN_VARIABLE", [self._handle(), value])


def initialized(b, count):
    """Variables, and the index of a graph that gives them their first values."""
    variables = [Variable(b, f"v{i}", [b.between(2, 5), b.channels()]) for i in range(count)]
    with subgraph(b) as graph:
        for variable in variables:
            variable.assign(variable.fresh(variable.shape, constant=True))
    return variables, graph.index


@generates("CALL_ONCE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE: f32 q8 i32")
def streaming(b):
    """Each variable is a window over its input, as in streaming audio models."""
    variables, initializer = initialized(b, b.between(1, 3))
    b.graph.op("CALL_ONCE", [], init_subgraph_index=initializer)
    for variable in variables:
        before = variable.read()
        joined = same(b, "CONCATENATION", [before, variable.fresh([1, variable.shape[1]])], axis=0)
        bounds = [b.given(np.int32(values), True) for values in ([1, 0], [-1, -1])]
        variable.assign(same(b, "SLICE", [joined, *bounds]))
        # What was read before the assignment must not change with it.
        b.graph.outputs += [
            joined,
            *[before] * b.chance(),
            *(variable.read() for _ in range(b.chance())),
        ]


@generates("signatures: f32 i32", weight=2)
def signatures(b):
    """Several ways in, whose names are not in their tensors' order, over one shared variable."""
    main = b.graph
    (total,), initializer = initialized(b, 1)
    for index in range(b.between(1, 3)):
        b.graph = b.model.graph() if index else main
        if not index:
            b.graph.op("CALL_ONCE", [], init_subgraph_index=initializer)
        x, y = b.data(total.shape), b.data([b.size(), *total.shape])
        total.assign(arithmetic(b, total.read(), x))
        b.graph.outputs = [same(b, "SUB", [y, total.read()]), same(b, "NEG", [x])]
        outputs = dict(zip("ba", b.graph.outputs[:: b.pick(1, -1)], strict=True))
        b.model.signature(f"step{index}", b.graph, {"y": y, "x": x}, outputs)
