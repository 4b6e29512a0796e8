"""The drop-in library beside the real one, which the pymicro-wakeword wheel bundles."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.paths import BUILD, ROOT, SHARED

LIBRARY = BUILD / "libtensorflowlite_c.so"
VOICES = ("en-us", "en-us+f3")
WAKE_WORDS = ("okay_nabu", "hey_jarvis", "hey_mycroft", "alexa")


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def exports(library):
    lines = output_of("nm", "--dynamic", "--defined-only", library, text=True).splitlines()
    return {line.split()[-1] for line in lines} - {"VERS_1.0"}


@pytest.fixture(scope="module")
def real_library():
    import pymicro_wakeword

    return Path(pymicro_wakeword.__file__).parent / "lib" / LIBRARY.name


def test_the_exports_are_what_the_headers_declare():
    headers = "".join(path.read_text() for path in (ROOT / "compat/tflite").rglob("*.h"))
    declared = re.findall(r"^TFL_API [^(;]*?(TfLite\w+)\(", headers, re.MULTILINE)
    assert exports(LIBRARY) == {f"{name}@@VERS_1.0" for name in declared}


def test_it_needs_only_the_c_library():
    dynamic = output_of("readelf", "--dynamic", LIBRARY, text=True)
    assert f"soname: [{LIBRARY.name}]" in dynamic
    assert set(re.findall(r"Shared library: \[(\w+)", dynamic)) <= {"libc", "libm", "ld"}


@pytest.mark.slow
def test_the_real_library_behaves_as_the_tests_expect(real_library):
    """One program, compiled against our headers, passes on both libraries."""
    assert exports(LIBRARY) <= exports(real_library)
    environment = os.environ | {"LD_LIBRARY_PATH": str(real_library.parent)}
    printed = output_of(BUILD / "compat_behaviour", env=environment, text=True)
    assert re.search(r"Library version [\d.]+\n", printed)


@pytest.mark.slow
def test_published_models_are_described_as_by_the_real_library(real_library):
    if not (models := sorted((SHARED / "models/tflite").glob("*.tflite"))):
        pytest.skip(f"there are no models in {SHARED}")
    script = Path(__file__).with_name("describe_models.py")
    expected, actual = (
        json.loads(output_of(sys.executable, script, library, *models))
        for library in (real_library, LIBRARY)
    )
    for facts in expected.values():
        facts["allocation"] = 0  # the real library lacks MediaPipe's operators
    assert actual == expected


def speech(words, voice):
    """Mono samples at 16 kHz, between two seconds of silence."""
    wave = output_of("espeak-ng", "-v", voice, "--stdout", words)
    rate = int.from_bytes(wave[24:28], "little")
    samples = np.frombuffer(wave, "<i2", offset=44)
    count = samples.size * 16000 // rate
    resampled = np.fft.irfft(np.fft.rfft(samples), count) * count / samples.size
    return np.pad(resampled / 2, 16000)


def scores(library, wake_word, audio):
    """From a process of its own, since pymicro-wakeword makes the library's symbols global."""
    script = Path(__file__).with_name("score_audio.py")
    printed = output_of(
        sys.executable, script, library, wake_word, input=audio.astype("<i2").tobytes()
    )
    return np.array(printed.split(), float)


def detections(series):
    """The seconds in which the score is high; there are 100 scores in each."""
    return set(np.flatnonzero(series > 0.9) // 100)


@pytest.mark.slow
@pytest.mark.parametrize("wake_word", WAKE_WORDS)
def test_pymicro_wakeword_scores_audio_as_with_its_own_library(wake_word, real_library):
    noise = np.random.default_rng(0).normal(0, 2000, 48000)
    phrases = [*(word.replace("_", " ") for word in WAKE_WORDS), "what time is it"]
    audio = np.concatenate(
        [*(speech(words, voice) for words in phrases for voice in VOICES), noise]
    )
    expected = scores(real_library, wake_word, audio)
    actual = scores(LIBRARY, wake_word, audio)
    assert expected.max() > 0.9
    assert np.median(expected) < 0.01
    # On this audio, LiteRT's own three sets of kernels round their way to scores 0.04 apart.
    np.testing.assert_allclose(actual, expected, rtol=0, atol=0.04)
    assert detections(actual) == detections(expected)
