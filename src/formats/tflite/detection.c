/* Non-maximum suppression, alone and as the end of a single-shot detector. */
#include "ops/detection.h"
#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/translate.h"

#include <float.h>

static void suppression_v4(struct translation *t) {
    struct value **in = t->inputs;
    emit_node(t->e, &op_non_max_suppression, NULL,
              VALUES(in[0], in[1], in[2], in[3], in[4], emit_float(t->e, 0)),
              VALUES(t->outputs[0], emit_value(t->e, FR_FLOAT32), t->outputs[1]));
}

static void suppression_v5(struct translation *t) {
    emit_node(t->e, &op_non_max_suppression, NULL, all_inputs(t), all_outputs(t));
}

/* A `fallback` of NAN means that the option is required. */
static double option(struct translation *t, const char *key, double fallback, double most) {
    double number = fallback;
    flex_number(t->custom_options, key, &number);
    if (fabs(number) <= most)
        return number;
    EMIT_FAIL(t->e, FR_ERROR_MODEL, "its option %s is missing or out of range", key);
    return 0;
}

static int32_t count_option(struct translation *t, const char *key, double fallback) {
    return (int32_t)option(t, key, fallback, INT32_MAX);
}

static float float_option(struct translation *t, const char *key, double fallback) {
    return (float)option(t, key, fallback, FLT_MAX);
}

static void detection_post_process(struct translation *t) {
    static const char *const scale_keys[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    struct detect_attributes attributes = {.classes = count_option(t, "num_classes", NAN)};
    attributes.detections = count_option(t, "max_detections", NAN);
    attributes.classes_per_detection = count_option(t, "max_classes_per_detection", NAN);
    attributes.by_class = count_option(t, "use_regular_nms", false) != 0;
    attributes.detections_per_class = count_option(t, "detections_per_class", 100);
    attributes.least_score = float_option(t, "nms_score_threshold", 0);
    attributes.most_overlap = float_option(t, "nms_iou_threshold", NAN);
    for (size_t i = 0; i < COUNT_OF(scale_keys); i++)
        attributes.scales[i] = float_option(t, scale_keys[i], NAN);

    struct value *inputs[3];
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = emit_as_float(t->e, t->inputs[i]);
    /* Converters knew nothing of this operator, and what they state of its outputs is wrong. */
    for (size_t i = 0; i < t->output_count; i++)
        t->outputs[i]->tensor = (struct tensor){.type = FR_FLOAT32, .shape.rank = FR_DYNAMIC};
    emit_node(t->e, &op_detect, &attributes, (struct values){inputs, COUNT_OF(inputs)},
              all_outputs(t));
}

static const struct builtin builtins[] = {
    {"NON_MAX_SUPPRESSION_V4", suppression_v4, 5, 2, 0, 0},
    {"NON_MAX_SUPPRESSION_V5", suppression_v5, 6, 3, 0, 0},
    {"TFLite_Detection_PostProcess", detection_post_process, 3, 4, 0, 0},
};

const struct builtin_family tflite_detection = {builtins, COUNT_OF(builtins)};
