#include "ops/boxes.h"
#include "ops/copy.h"
#include "ops/detection.h"
#include "ops/lanes.h"
#include "ops/operands.h"

#include <inttypes.h>
#include <math.h>

enum { ENCODINGS, SCORES, ANCHORS, INPUT_COUNT };
enum { FOUND_BOXES, FOUND_CLASSES, FOUND_SCORES, FOUND_COUNT, OUTPUT_COUNT };

static const char *const roles[INPUT_COUNT] = {"the list of encodings", "the list of scores",
                                               "the list of anchors"};

static fr_status check_detect(struct context *cx, const struct op_call *call) {
    const struct detect_attributes *attributes = call->attributes;
    if (attributes->classes < 1 || attributes->detections < 0 ||
        attributes->classes_per_detection < 1 ||
        (attributes->by_class && attributes->detections_per_class < 1))
        return FAIL(cx, FR_ERROR_MODEL, "a number of classes or detections is not positive");
    if (!(attributes->most_overlap > 0 && attributes->most_overlap <= 1))
        return FAIL(cx, FR_ERROR_MODEL, "the overlap threshold is not above 0 and at most 1");
    for (size_t i = 0; i < INPUT_COUNT; i++)
        TRY(check_type(cx, call->inputs[i], roles[i], FR_FLOAT32));
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        TRY(check_type(cx, call->outputs[i], "an output", FR_FLOAT32));
    return FR_OK;
}

static fr_status infer_detect(struct context *cx, const struct op_call *call) {
    const struct detect_attributes *attributes = call->attributes;
    TRY(check_shape(cx, call->inputs[ANCHORS], roles[ANCHORS], &(fr_shape){2, {FR_DYNAMIC, 4}}));
    const fr_shape by_anchor = {3, {1, call->inputs[ANCHORS]->shape.dims[0], FR_DYNAMIC}};
    TRY(check_shape(cx, call->inputs[ENCODINGS], roles[ENCODINGS], &by_anchor));
    TRY(check_shape(cx, call->inputs[SCORES], roles[SCORES], &by_anchor));
    const int64_t coordinates = call->inputs[ENCODINGS]->shape.dims[2];
    const int64_t scores = call->inputs[SCORES]->shape.dims[2];
    if (dim_known(coordinates) && coordinates < 4)
        return FAIL(cx, FR_ERROR_SHAPE, "a box has %" PRId64 " numbers, expected 4 or more",
                    coordinates);
    if (dim_known(scores) && scores != attributes->classes && scores - 1 != attributes->classes)
        return FAIL(cx, FR_ERROR_SHAPE, "a box has %" PRId64 " scores for %" PRId32 " classes",
                    scores, attributes->classes);

    const int64_t rows = (int64_t)attributes->detections * attributes->classes_per_detection;
    call->outputs[FOUND_BOXES]->shape = (fr_shape){3, {1, rows, 4}};
    call->outputs[FOUND_CLASSES]->shape = (fr_shape){2, {1, rows}};
    call->outputs[FOUND_SCORES]->shape = (fr_shape){2, {1, rows}};
    call->outputs[FOUND_COUNT]->shape = (fr_shape){1, {1}};
    return FR_OK;
}

static const float *row_of(const struct tensor *tensor, size_t row) {
    return (const float *)tensor->data + row * (size_t)tensor->shape.dims[tensor->shape.rank - 1];
}

static const float *class_scores(const struct op_call *call, size_t box) {
    const struct detect_attributes *attributes = call->attributes;
    return row_of(call->inputs[SCORES], box + 1) - attributes->classes;
}

/* Only the boxes that come up for choice are decoded. */
static struct box decode_box(const struct op_call *call, size_t index) {
    const float *scales = ((const struct detect_attributes *)call->attributes)->scales;
    const float *encoding = row_of(call->inputs[ENCODINGS], index);
    const float *anchor = row_of(call->inputs[ANCHORS], index);
    float centre[2];
    float half[2];
    for (int i = 0; i < 2; i++) {
        centre[i] = (float)((double)encoding[i] / scales[i] * anchor[2 + i] + anchor[i]);
        half[i] = (float)(0.5 * exp((double)encoding[2 + i] / scales[2 + i]) * anchor[2 + i]);
    }
    return (struct box){centre[0] - half[0], centre[1] - half[1], centre[0] + half[0],
                        centre[1] + half[1]};
}

static float best_score(const float *scores, size_t count) {
    lanes bests = lanes_of(-INFINITY);
    size_t i = 0;
    for (; i + LANE_COUNT <= count; i += LANE_COUNT) {
        const lanes next = lanes_load(scores + i, LANE_COUNT);
        bests = lanes_select(next > bests, next, bests);
    }
    float best = MAX(MAX(bests[0], bests[1]), MAX(bests[2], bests[3]));
    for (; i < count; i++)
        best = scores[i] > best ? scores[i] : best;
    return best;
}

static void add_classes(const struct op_call *call, size_t box, float least_score,
                        struct ranking *ranking) {
    const struct detect_attributes *attributes = call->attributes;
    const float *scores = class_scores(call, box);
    for (uint32_t i = 0; i < (uint32_t)attributes->classes; i++) {
        if (scores[i] >= least_score)
            ranking->candidates[ranking->count++] =
                (struct candidate){scores[i], i, (uint32_t)box, 0};
    }
}

static size_t most_candidates(const struct op_call *call) {
    const struct detect_attributes *attributes = call->attributes;
    const size_t boxes = (size_t)call->inputs[ANCHORS]->shape.dims[0];
    return attributes->by_class ? size_multiply(boxes, (size_t)attributes->classes) : boxes;
}

static struct ranking rank_candidates(const struct op_call *call) {
    const struct detect_attributes *attributes = call->attributes;
    const size_t classes = (size_t)attributes->classes;
    const size_t boxes = (size_t)call->inputs[ANCHORS]->shape.dims[0];
    struct ranking ranking = {call->scratch, 0};
    size_t work = 0;
    for (size_t box = 0; box < boxes && !should_stop(call->team, &work, classes); box++) {
        const float best = best_score(class_scores(call, box), classes);
        if (!(best >= attributes->least_score))
            continue;
        if (attributes->by_class)
            add_classes(call, box, attributes->least_score, &ranking);
        else
            ranking.candidates[ranking.count++] = (struct candidate){best, .box = (uint32_t)box};
    }
    ranking_start(&ranking, call->team);
    return ranking;
}

struct detection {
    struct candidate candidate;
    struct box box;
};

static bool is_suppressed(const struct detect_attributes *attributes,
                          const struct detection *detection, const struct detection *chosen,
                          size_t count) {
    int32_t rivals = 0;
    for (size_t i = 0; i < count; i++) {
        if (chosen[i].candidate.class_index != detection->candidate.class_index)
            continue;
        if (box_overlap(chosen[i].box, detection->box) > attributes->most_overlap)
            return true;
        rivals++;
    }
    return attributes->by_class && rivals >= attributes->detections_per_class;
}

static void write_row(const struct op_call *call, size_t row, struct candidate candidate,
                      struct box box) {
    ((struct box *)call->outputs[FOUND_BOXES]->data)[row] = box;
    ((float *)call->outputs[FOUND_CLASSES]->data)[row] = (float)candidate.class_index;
    ((float *)call->outputs[FOUND_SCORES]->data)[row] = candidate.score;
}

/* `room` holds a candidate for each class. */
static void write_best_classes(const struct op_call *call, size_t index,
                               const struct detection *detection, struct candidate *room) {
    const struct detect_attributes *attributes = call->attributes;
    const size_t rows = (size_t)attributes->classes_per_detection;
    struct ranking classes = {room, 0};
    add_classes(call, detection->candidate.box, rows == 1 ? detection->candidate.score : -INFINITY,
                &classes);
    ranking_start(&classes, call->team);
    for (size_t i = 0; i < rows && classes.count; i++)
        write_row(call, index * rows + i, ranking_take(&classes), detection->box);
}

/* Taking all classes' candidates in one order chooses what suppressing each class and then merging
 * would, and can stop at the last detection that is wanted. */
static fr_status compute_detect(struct context *cx, const struct op_call *call) {
    (void)cx;
    const struct detect_attributes *attributes = call->attributes;
    for (size_t i = 0; i < FOUND_COUNT; i++)
        fill_tensor(call->team, call->outputs[i], NULL);
    struct ranking ranking = rank_candidates(call);
    struct candidate *class_room = ranking.candidates + most_candidates(call);
    struct detection *chosen = (struct detection *)(class_room + attributes->classes);
    size_t count = 0;
    size_t work = 0;
    while (count < (size_t)attributes->detections && ranking.count &&
           !should_stop(call->team, &work, 16 * count + (size_t)attributes->classes + 128)) {
        struct detection next = {.candidate = ranking_take(&ranking)};
        next.box = decode_box(call, next.candidate.box);
        if (is_suppressed(attributes, &next, chosen, count))
            continue;
        if (attributes->by_class)
            write_row(call, count, next.candidate, next.box);
        else
            write_best_classes(call, count, &next, class_room);
        chosen[count++] = next;
    }
    store_number(call->outputs[FOUND_COUNT], 0, (double)count);
    return FR_OK;
}

static size_t detect_scratch_bytes(const struct op_call *call) {
    const struct detect_attributes *attributes = call->attributes;
    const size_t candidates = most_candidates(call);
    const size_t detections = MIN(candidates, (size_t)attributes->detections);
    return size_add(
        size_multiply(size_add(candidates, (size_t)attributes->classes), sizeof(struct candidate)),
        size_multiply(detections, sizeof(struct detection)));
}

static uint64_t detect_operations(const struct op_call *call) {
    return tensor_count(call->inputs[SCORES]);
}

const struct op op_detect = {
    .name = "Detect",
    .attribute_bytes = sizeof(struct detect_attributes),
    .min_inputs = INPUT_COUNT,
    .max_inputs = INPUT_COUNT,
    .min_outputs = OUTPUT_COUNT,
    .max_outputs = OUTPUT_COUNT,
    .check = check_detect,
    .infer = infer_detect,
    .compute = compute_detect,
    .scratch_bytes = detect_scratch_bytes,
    .operations = detect_operations,
};
