"""Scores, labels, folders and the order of results."""

import os
import re
import shutil

import numpy as np
import pytest

from tests.support import tflite
from tests.support.paths import SHARED

from .tool import (
    CIRCLE,
    DEMO_MODEL,
    DEMO_PICTURES,
    call,
    error,
    fixed_model,
    json_lines,
    output,
    picture,
    results,
    save,
)

VALUES = np.array([1.0, 3.0, -2.0])
SOFTMAX = np.exp(VALUES) / np.exp(VALUES).sum()


def by_index(model, field, *flags):
    (line,) = results("classify", model, CIRCLE, *flags)
    return [entry[field] for entry in sorted(line["top"], key=lambda entry: entry["index"])]


def test_the_demo_names_each_of_its_pictures():
    lines = results("classify", DEMO_MODEL, DEMO_PICTURES)
    assert [line["top"][0]["label"] for line in lines] == [
        path.stem for path in sorted(DEMO_PICTURES.iterdir())
    ]
    assert list(lines[0]) == ["file", "top", "ms"]
    assert list(lines[0]["top"][0]) == ["index", "label", "score"]


def test_text(tmp_path):
    text = output("classify", fixed_model(tmp_path / "model", VALUES), CIRCLE, "--top", 2)
    assert text == f"{CIRCLE}\n   87.6%  class 1\n   11.8%  class 0\n"


@pytest.mark.parametrize(
    ("values", "endings", "expected"),
    [
        (VALUES, [], SOFTMAX),
        (VALUES + 1000, [], SOFTMAX),
        (VALUES, ["SOFTMAX"], SOFTMAX),
        (VALUES, ["SOFTMAX", "RESHAPE"], SOFTMAX),
        (VALUES, ["LOG_SOFTMAX"], SOFTMAX),
        (VALUES, ["LOGISTIC"], 1 / (1 + np.exp(-VALUES))),
        (SOFTMAX, [], SOFTMAX),
        ([0.1, 0.2, 0.3], [], np.exp([0.1, 0.2, 0.3]) / np.exp([0.1, 0.2, 0.3]).sum()),
        ([2.0], [], [1 / (1 + np.exp(-2))]),
    ],
)
def test_scores_become_probabilities_just_once(tmp_path, values, endings, expected):
    model = fixed_model(tmp_path / "model", values, *endings)
    assert by_index(model, "score") == pytest.approx(expected, abs=1e-5)


def test_scores_that_are_not_numbers(tmp_path):
    model = fixed_model(tmp_path / "model", [0, 0], "LOG")
    assert "not numbers" in error("classify", model, CIRCLE)


@pytest.mark.parametrize("top", [1, 5, 40, 100, 1000])
def test_the_best_come_first_and_ties_keep_their_order(tmp_path, top):
    values = np.random.default_rng(0).integers(0, 30, 100)
    (line,) = results("classify", fixed_model(tmp_path / "model", values), CIRCLE, "--top", top)
    assert [entry["index"] for entry in line["top"]] == list(np.argsort(-values, stable=True)[:top])


def passing_on(path, shape, outputs=1):
    model = tflite.Model()
    graph = model.graph()
    x = graph.input(shape)
    graph.outputs = [graph.op("RELU", [x], graph.tensor(shape)) for _ in range(outputs)]
    return save(path, model)


@pytest.mark.parametrize(
    ("shape", "outputs", "cause"),
    [
        ((1, 640), 1, "float32 [1, 640], is not an RGB or grey image"),
        ((1, 8, 8, 5), 1, "[1, 8, 8, 5], is not an RGB or grey image"),
        ((1, 8, 8, 3), 1, "[1, 8, 8, 3], is not a score for each class"),
        ((1, 8, 8, 3), 2, "has 1 and 2"),
    ],
)
def test_a_model_that_is_no_classifier(tmp_path, shape, outputs, cause):
    assert cause in error("classify", passing_on(tmp_path / "model", shape, outputs), CIRCLE)


def test_a_fixed_batch_scores_one_image(tmp_path):
    flags = ["--mean", 0, "--std", 100]
    single, batch = (passing_on(tmp_path / f"{n}", (n, 1, 1, 3)) for n in (1, 4))
    assert by_index(batch, "score", *flags) == by_index(single, "score", *flags)


LABELS = ["café", 'a "b", c\\', "猫"]
TEXT = "\n".join(LABELS)


def with_labels(folder, data):
    (folder / "labels").write_bytes(data)
    return fixed_model(folder / "model", VALUES), "--labels", folder / "labels"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        (TEXT + "\n\n \n").encode(),
        (TEXT + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", " \t\n  ").encode(),
        ("\n" + TEXT.replace("\n", "\r\r\n")).encode(),
        ("\ufeff" + TEXT.replace("\n", "\r\n")).encode("utf-16-le"),
        ("\ufeff" + TEXT).encode("utf-16-be"),
    ],
    ids=["plain", "blank-end", "windows", "cr", "spaces", "blank-lines", "utf-16le", "utf-16be"],
)
def test_label_files_as_people_save_them(tmp_path, data):
    model, *flags = with_labels(tmp_path, data)
    assert by_index(model, "label", *flags) == LABELS


def test_an_empty_line_can_be_a_class(tmp_path):
    model, *flags = with_labels(tmp_path, b"a\n\nc\n")
    assert by_index(model, "label", *flags) == ["a", "", "c"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a\nb\n\n", "2 labels, but the model has 3 classes; does the model start with a back"),
        (b"a\nb\nc\nd\n", "4 labels, but the model has 3 classes"),
        (b"", "0 labels"),
        (TEXT.encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_labels_that_do_not_fit(tmp_path, data, cause):
    message = error("classify", *with_labels(tmp_path, data), CIRCLE)
    assert f"{tmp_path}/labels: " in message
    assert cause in message


def test_labels_in_the_model_and_the_flag_that_replaces_them(tmp_path):
    metadata = tflite.image_metadata(label_file="names.txt")
    files = {"other.txt": b"x\ny\nz", "names.txt": TEXT.encode("utf-8-sig")}
    _, *flags = with_labels(tmp_path, b"a\nb\nc")
    model = fixed_model(tmp_path / "model", VALUES, metadata=metadata, files=files)
    assert by_index(model, "label") == LABELS
    assert by_index(model, "label", *flags) == ["a", "b", "c"]
    model.write_bytes(model.read_bytes().replace("猫".encode(), b"dog"))
    assert "CRC" in error("classify", model, CIRCLE)
    fixed_model(model, VALUES, metadata=metadata)
    assert re.search("'names.txt'.*missing.*--labels", error("classify", model, CIRCLE))


def test_a_model_without_labels(tmp_path):
    assert by_index(fixed_model(tmp_path / "model", VALUES), "label") == [None] * 3


def test_odd_bytes_in_names_and_labels_stay_text(tmp_path):
    image = tmp_path / os.fsdecode(b'caf\xe9 "1"\n\x1b[2J\xf0\x9f.jpg')
    shutil.copy(CIRCLE, image)
    line = ["classify", *with_labels(tmp_path, b"a\ncaf\xe9\x1b\n\xed\xa0\x80"), image]
    result = call(*line, "--json")
    assert "class 1 is not UTF-8" in result.stderr
    (parsed,) = json_lines(result.stdout)
    assert parsed["file"] == f'{tmp_path}/caf\ufffd "1"\n\x1b[2J\ufffd\ufffd.jpg'
    assert parsed["top"][0]["label"] == "caf\ufffd\x1b"
    text = call(*line).stdout
    assert text.count("\n") == 4
    assert "\x1b" not in text


def test_a_folder_gives_its_images_at_any_depth_in_order(tmp_path):
    images = ["A.JPG", "b/deep/photo", "b/x.dat", "c.png"]
    for name in [*images, ".hidden/x.jpg", "._A.JPG"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CIRCLE, tmp_path / name)
    (tmp_path / "notes.txt").write_text("BMW photos, from the spring meeting")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    lines = results("classify", DEMO_MODEL, f"{tmp_path}/")
    assert [line["file"] for line in lines] == [f"{tmp_path}/{name}" for name in images]


def test_a_folder_without_images(tmp_path):
    assert f"{tmp_path}: the folder holds no images" in error("classify", DEMO_MODEL, tmp_path)


def test_a_bad_image_is_reported_and_the_rest_go_on(tmp_path):
    (tmp_path / "bad.jpg").write_text("<html>")
    files = [CIRCLE, tmp_path / "bad.jpg", tmp_path / "missing.png", CIRCLE]
    result = call("classify", DEMO_MODEL, *files, "--json")
    assert result.returncode == 1
    assert result.stderr == (
        f"ferrule: {files[1]}: not a JPEG, PNG or BMP image\n"
        f"ferrule: {files[2]}: No such file or directory\n"
    )
    lines = json_lines(result.stdout)
    assert [line["file"] for line in lines] == [str(file) for file in files]
    assert ["error" in line for line in lines] == [False, True, True, False]
    assert call("classify", DEMO_MODEL, *files).stdout.count("circle (0)") == 2


def test_results_keep_their_order_and_their_bits_on_any_number_of_threads(tmp_path):
    picture(1500, 1500).save(tmp_path / "slow.png", compress_level=0)
    files = ["slow.png", *sorted(DEMO_PICTURES.iterdir()) * 250]

    def tops(threads):
        lines = results("classify", DEMO_MODEL, *files, "--threads", threads, cwd=tmp_path)
        assert [line["file"] for line in lines] == [str(file) for file in files]
        return [line["top"] for line in lines]

    assert tops(1) == tops(7)


PHOTOS = {
    "chickadee.bmp": (20, "chickadee"),
    "dragonfly.bmp": (320, "dragonfly"),
    "espresso.png": (968, "espresso"),
    "hotdog.jpg": (935, "hotdog"),
    "macaw.jpg": (89, "macaw"),
    "military_uniform_grace_hopper.bmp": (653, "military uniform"),
    "tabby_cat.bmp": (286, "Egyptian cat"),
    "tabby_cat_chelsea.png": (286, "Egyptian cat"),
}
MODELS = SHARED / "models"
published = pytest.mark.skipif(not MODELS.is_dir(), reason=f"{MODELS} is absent")


def best(model, photos, *flags):
    files = [MODELS / "images" / photo for photo in photos]
    lines = results("classify", MODELS / f"tflite/{model}.tflite", *files, *flags)
    return [line["top"][0] for line in lines]


@published
@pytest.mark.parametrize("precision", ["int8", "uint8"])
def test_mobilenet_v2_needs_no_flags(precision):
    tops = best(f"mobilenet_v2_1.0_224_{precision}", PHOTOS)
    assert [(top["index"], top["label"].split(",")[0]) for top in tops] == list(PHOTOS.values())


@published
def test_a_float_mobilenet_without_metadata_needs_them():
    name = "mobilenet_v1_0.25_224_f32"
    assert "--mean" in error("classify", MODELS / f"tflite/{name}.tflite", CIRCLE)
    photos = ["chickadee.bmp", "macaw.jpg", "tabby_cat.bmp", "tabby_cat_chelsea.png"]
    flags = ["--mean", 127.5, "--std", 127.5, "--labels", MODELS / "labels/imagenet_1001.txt"]
    tops = best(name, photos, *flags)
    assert [(top["index"], top["label"]) for top in tops] == [PHOTOS[photo] for photo in photos]


@published
def test_quantised_models_without_metadata_need_none():
    person, cat = "military_uniform_grace_hopper.bmp", "tabby_cat_chelsea.png"
    assert [top["index"] for top in best("mlperf_vww_int8", [person, "hotdog.jpg"])] == [1, 0]
    assert best("mlperf_resnet8_int8", [cat])[0]["index"] == 3  # CIFAR-10's cat
