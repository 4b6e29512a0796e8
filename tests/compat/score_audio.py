"""`score_audio.py LIBRARY WAKE_WORD` prints pymicro-wakeword's scores for the audio on stdin."""

import sys

from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model


def main(library: str, wake_word: str) -> None:
    detector = MicroWakeWord.from_builtin(Model(wake_word), libtensorflowlite_c_path=library)
    for features in MicroWakeWordFeatures().process_streaming(sys.stdin.buffer.read()):
        print(detector.process_streaming_prob(features))


if __name__ == "__main__":
    main(*sys.argv[1:])
