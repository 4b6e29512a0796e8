"""Seeded single-operator models and small graphs, against LiteRT.

pytest tests/peers/test_operators.py -k "[CONV_2D-"     one operator, in every mode
pytest tests/peers/test_operators.py -k "-q16]"         one mode
python -m tests.peers.cases FOLDER CONV_2D-q8-5         write a failing case's model
"""

import functools

import pytest

from tests.peers import operator_table
from tests.peers.cases import GENERATORS, QUICK_SEEDS, SLOW_SEEDS, Case
from tests.support import native, tflite

PAIRS = [
    pytest.param(generator, mode, id=f"{generator.name}-{mode}")
    for generator in GENERATORS.values()
    for mode in generator.modes
]


@functools.cache
def targets():
    *weaker, best = native.available_isas()
    return {
        "REFERENCE": ("REFERENCE", native.Core(1)),
        **{f"CPU ({isa})": ("CPU", native.Core(1, isa)) for isa in weaker},
        f"CPU ({best})": ("CPU", native.Core(1), native.Core(3)),
    }


def check(generator, mode, first, last):
    seeds = range(first * generator.weight, last * generator.weight)
    cases = (Case(generator.name, mode, seed) for seed in seeds)
    failures, refusals = [], []
    for case in cases:
        if not case.accepted:
            refusals.append(f"{case.id}: {case.answer('default')}")
            continue
        faults = [
            f"{name}: {fault}"
            for name, target in targets().items()
            if (fault := case.fault(*target))
        ]
        if faults:
            failures.append("\n".join([case.id, *faults, str(case)]))
    assert len(refusals) <= len(seeds) // 20, "LiteRT must take 95% of the cases"
    if failures:
        summary = f"{len(failures)} of {len(seeds)} cases differ from LiteRT"
        pytest.fail("\n\n".join([summary, *failures[:3]]), pytrace=False)


@pytest.mark.parametrize(("generator", "mode"), PAIRS)
def test_few_seeds(generator, mode):
    check(generator, mode, 0, QUICK_SEEDS)


@pytest.mark.slow
@pytest.mark.parametrize(("generator", "mode"), PAIRS)
def test_more_seeds(generator, mode):
    check(generator, mode, QUICK_SEEDS, SLOW_SEEDS)


@pytest.mark.parametrize(
    "name", [name for name in GENERATORS if name.isupper() and "dyn8" in GENERATORS[name].modes]
)
def test_dynamic_range_rounds_inputs_as_litert_does(name):
    """Near ties are rare, so most cases must agree as closely as float32 ones."""
    cases = [Case(name, "dyn8", seed) for seed in range(10)]
    for case in cases:
        case.rounds_inputs = False
    for device in ("CPU", "REFERENCE"):
        assert sum(not case.fault(device, native.Core(1)) for case in cases) >= 8


def test_the_judge_notices_errors():
    for mode, error in [("f32", 1e-3), ("q8", 2), ("i32", 1)]:
        case = Case("SUB", mode, 0)
        answer = case.answer("default")
        assert not case.difference(answer, answer)
        assert case.difference([array + error for array in answer], answer)
        assert case.difference([array[None] for array in answer], answer)


def test_at_least_125_builtins_are_covered():
    assert sum(tflite.BUILTIN_CODES.get(name, 162) < 162 for name in GENERATORS) >= 125


def test_the_operator_table_is_current():
    assert operator_table.PAGE.read_text() == operator_table.updated_page(), (
        "run python -m tests.peers.operator_table"
    )
