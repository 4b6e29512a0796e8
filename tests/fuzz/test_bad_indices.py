"""An index that comes from data is checked in each run, and a bad one fails only that run."""

import numpy as np
import pytest

from tests.support import native, tflite

INDEX = object()
ROWS = np.arange(6, dtype=np.float32).reshape(3, 2)
ROW = ROWS[2:]
ZERO = np.float32(0)

# Operands with one index of this shape among them, and what the index 2 gives. 3 is past the end.
SCATTERED = [[0, 0], [0, 0], [4, 5]]
CASES = {
    "GATHER": ([ROWS, INDEX], (1,), ROW),
    "GATHER_ND": ([ROWS, INDEX], (1, 1), ROW),
    "EMBEDDING_LOOKUP": ([INDEX, ROWS], (1,), ROW),
    "SCATTER_ND": ([INDEX, ROW, [3, 2]], (1, 1), SCATTERED),
    "SPARSE_TO_DENSE": ([INDEX, [3], ROW[0, :1], ZERO], (1,), [0, 0, 4]),
    "UNSORTED_SEGMENT_SUM": ([ROW, INDEX, [3]], (1,), SCATTERED),
    "SLICE": ([ROWS[:, 0], INDEX, [1]], (1,), [4]),
    "TOPK_V2": ([ROW[0], INDEX], (), [5, 4]),
    "REVERSE_SEQUENCE": ([ROW, INDEX], (1,), [[5, 4]]),
}


def request_for(name, operands, index_shape, result_shape, device):
    model = tflite.Model()
    graph = model.graph()
    inputs = [
        graph.input(index_shape, "int32")
        if operand is INDEX
        else graph.constant(operand, "int32" if isinstance(operand, list) else None)
        for operand in operands
    ]
    graph.outputs = [graph.tensor(result_shape)]
    if name == "TOPK_V2":
        graph.outputs.append(graph.tensor(result_shape, "int32"))
    options = {"seq_dim": 1, "batch_dim": 0} if name == "REVERSE_SEQUENCE" else {}
    graph.op(name, inputs, *graph.outputs, **options)
    return native.Core(1).read(model.to_bytes()).compile(device).request()


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
@pytest.mark.parametrize("name", CASES)
def test_an_index_out_of_range_fails_one_run(name, device):
    operands, index_shape, expected = CASES[name]
    request = request_for(name, operands, index_shape, np.shape(expected), device)
    # A negative segment means that the row is left out.
    for index in [3, 2**31 - 1] + [-4, -(2**31)] * ("SEGMENT" not in name):
        with pytest.raises(native.FerruleError, match=name):
            request.infer([np.full(index_shape, index, np.int32)])
        result = request.infer([np.full(index_shape, 2, np.int32)])[0]
        np.testing.assert_array_equal(result, expected)
