"""Whole models against LiteRT: published ones, and Keras's as TensorFlow converts them."""

import numpy as np
import pytest

from tests.support import native, photos, zoo
from tests.support.accuracy import Baseline, relative_error
from tests.support.paths import SHARED

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason=f"there is no {SHARED}")

PHOTOS = len(photos.CLASSES)
STEPS = 100
# The reference kernels of both runtimes take seconds for each run of these.
LARGE = ("deeplabv3", "ssd_", "resnet50", "keras_inception", "keras_vgg", "keras_xception")


@pytest.fixture(scope="session")
def make_selected(request):
    """Converts all the models that this session tests in one go, as TensorFlow starts slowly."""
    specs = [item.callspec.params for item in request.session.items if hasattr(item, "callspec")]
    zoo.make(dict.fromkeys(spec["baseline"] for spec in specs if "baseline" in spec))


@pytest.fixture(
    scope="module",
    params=zoo.PUBLISHED
    + [pytest.param(entry, marks=pytest.mark.slow) for entry in zoo.TRAINED + zoo.APPLICATIONS],
    ids=lambda entry: entry.name,
)
def baseline(request, make_selected):
    entry = request.param
    count = STEPS if entry.signal and entry.source != "yamnet" else PHOTOS
    # On the large models, LiteRT's optimised built-in kernels stand in for its reference ones.
    return Baseline(entry, count, "builtin" if entry.name.startswith(LARGE) else "reference")


def new_request(entry, device="CPU", threads=1, isa=None):
    return native.Core(threads, isa).read(entry.path).compile(device).request()


def test_every_published_model_is_listed():
    assert {entry.path for entry in zoo.PUBLISHED} == set(SHARED.glob("models/tflite/*"))


def test_baseline_can_tell_right_from_wrong(baseline):
    """An answer to other inputs must fail, or passing would mean nothing."""
    assert not baseline.faults(baseline.expected)
    assert baseline.faults(baseline.expected[1:])
    if baseline.entry in zoo.APPLICATIONS and baseline.other:
        assert relative_error(baseline.other, baseline.expected) < 0.25


@pytest.mark.parametrize("isa", native.ISAS)
def test_cpu(baseline, isa):
    if isa not in native.available_isas():
        pytest.skip(f"this processor lacks {isa}")
    results = baseline.run(new_request(baseline.entry, isa=isa))
    assert not baseline.faults(results)

    count = STEPS if baseline.entry.stateful else 1
    for threads in (2, 3, 7):
        again = baseline.run(new_request(baseline.entry, threads=threads, isa=isa), count)
        for outputs, expected in zip(again, results, strict=False):
            assert [a.tobytes() for a in outputs] == [a.tobytes() for a in expected], threads


def test_reference(baseline):
    entry = baseline.entry
    if entry.name.startswith(LARGE):
        pytest.skip("too large for the REFERENCE device")
    count = None if entry.signal or entry.quantized else 1
    assert not baseline.faults(baseline.run(new_request(entry, "REFERENCE"), count))


@pytest.mark.parametrize("precision", ["int8", "uint8"])
def test_mobilenet_v2_names_every_photo(precision):
    request = new_request(zoo.ENTRIES[f"mobilenet_v2_1.0_224_{precision}"])
    pictures = photos.photos(224, 224).astype(np.uint8)
    best = [request.infer([picture[np.newaxis]])[0].argmax() for picture in pictures]
    assert best == list(photos.CLASSES.values())


@pytest.mark.parametrize("precision", ["f32", "int8"])
def test_reset_restores_the_first_state(precision):
    baseline = Baseline(zoo.ENTRIES[f"mnist_lstm_{precision}"], PHOTOS)
    request = new_request(baseline.entry)
    first, carried_on = baseline.run(request), baseline.run(request)
    request.reset_variables()
    assert not np.array_equal(carried_on, first)
    assert np.array_equal(baseline.run(request), first)


@pytest.mark.parametrize("precision", ["f32", "int8"])
def test_a_batch_gives_what_single_runs_give(precision):
    baseline = Baseline(zoo.ENTRIES[f"mlperf_resnet8_{precision}"], PHOTOS)
    batch = np.concatenate([inputs[0] for inputs in baseline.inputs])
    (scores,) = new_request(baseline.entry).infer([batch])
    assert not baseline.faults([[row[np.newaxis]] for row in scores])
