#include "ops/boxes.h"
#include "ops/copy.h"
#include "ops/detection.h"
#include "ops/operands.h"

#include <math.h>

enum { BOXES, SCORES, LIMIT, OVERLAP_THRESHOLD, SCORE_THRESHOLD, SIGMA, INPUT_COUNT };
enum { INDICES, CHOSEN_SCORES, CHOSEN_COUNT, OUTPUT_COUNT };

static const char *const roles[INPUT_COUNT] = {
    "the list of boxes",     "the list of scores",  "the limit",
    "the overlap threshold", "the score threshold", "sigma",
};

static fr_status check_suppression(struct context *cx, const struct op_call *call) {
    for (size_t i = 0; i < INPUT_COUNT; i++)
        TRY(i == LIMIT ? check_index_type(cx, call->inputs[i], roles[i])
                       : check_type(cx, call->inputs[i], roles[i], FR_FLOAT32));
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        TRY(check_type(cx, call->outputs[i], "an output",
                       i == CHOSEN_SCORES ? FR_FLOAT32 : FR_INT32));
    return FR_OK;
}

static fr_status infer_suppression(struct context *cx, const struct op_call *call) {
    TRY(check_rank(cx, call->inputs[SCORES], roles[SCORES], 1, 1));
    const int64_t count = call->inputs[SCORES]->shape.dims[0];
    TRY(check_shape(cx, call->inputs[BOXES], roles[BOXES], &(fr_shape){2, {count, 4}}));
    for (size_t i = LIMIT; i < INPUT_COUNT; i++)
        TRY(check_count(cx, call->inputs[i], roles[i], 1));
    int64_t limit = 0;
    TRY(read_size(cx, call->inputs[LIMIT], 0, roles[LIMIT], &limit));
    call->outputs[INDICES]->shape = (fr_shape){1, {limit}};
    call->outputs[CHOSEN_SCORES]->shape = (fr_shape){1, {limit}};
    call->outputs[CHOSEN_COUNT]->shape = (fr_shape){0};
    return FR_OK;
}

struct suppression {
    const float *boxes;
    const int32_t *chosen;
    float overlap_threshold;
    float score_threshold;
    float sigma;
};

static struct box box_at(const struct suppression *suppression, size_t index) {
    const float *c = suppression->boxes + 4 * index;
    return (struct box){MIN(c[0], c[2]), MIN(c[1], c[3]), MAX(c[0], c[2]), MAX(c[1], c[3])};
}

/* Its score once the boxes that were chosen since it was last seen have had their effect. */
static float suppressed_score(const struct suppression *suppression, struct candidate candidate,
                              size_t chosen_count) {
    const struct box box = box_at(suppression, candidate.box);
    float score = candidate.score;
    for (size_t i = chosen_count;
         i-- > candidate.rivals_seen && score > suppression->score_threshold;) {
        const float overlap = box_overlap(box, box_at(suppression, (size_t)suppression->chosen[i]));
        if (overlap >= suppression->overlap_threshold)
            return -INFINITY;
        if (suppression->sigma > 0)
            score *= expf(-0.5F / suppression->sigma * overlap * overlap);
    }
    return score;
}

static fr_status compute_suppression(struct context *cx, const struct op_call *call) {
    int32_t *indices = call->outputs[INDICES]->data;
    float *chosen_scores = call->outputs[CHOSEN_SCORES]->data;
    const struct suppression suppression = {
        call->inputs[BOXES]->data,
        indices,
        (float)load_number(call->inputs[OVERLAP_THRESHOLD], 0),
        (float)load_number(call->inputs[SCORE_THRESHOLD], 0),
        (float)load_number(call->inputs[SIGMA], 0),
    };
    if (suppression.sigma < 0)
        return FAIL(cx, FR_ERROR_ARGUMENT, "sigma is negative");
    fill_tensor(call->team, call->outputs[INDICES], NULL);
    fill_tensor(call->team, call->outputs[CHOSEN_SCORES], NULL);

    const float *scores = call->inputs[SCORES]->data;
    const size_t box_count = tensor_count(call->inputs[SCORES]);
    struct ranking ranking = {call->scratch, 0};
    size_t work = 0;
    for (size_t i = 0; i < box_count && !should_stop(call->team, &work, 2); i++) {
        if (scores[i] > suppression.score_threshold)
            ranking.candidates[ranking.count++] = (struct candidate){scores[i], .box = (uint32_t)i};
    }
    ranking_start(&ranking, call->team);

    const size_t limit = tensor_count(call->outputs[INDICES]);
    size_t count = 0;
    while (count < limit && ranking.count && !should_stop(call->team, &work, 64 + 16 * count)) {
        const struct candidate best = ranking.candidates[0];
        const float score = suppressed_score(&suppression, best, count);
        if (score == best.score) {
            indices[count] = (int32_t)ranking_take(&ranking).box;
            chosen_scores[count++] = score;
        } else if (score > suppression.score_threshold) {
            ranking_replace(&ranking, (struct candidate){score, 0, best.box, (uint32_t)count});
        } else {
            ranking_take(&ranking);
        }
    }
    store_integer(call->outputs[CHOSEN_COUNT], 0, (int64_t)count);
    return FR_OK;
}

static size_t suppression_scratch_bytes(const struct op_call *call) {
    return size_multiply(tensor_count(call->inputs[SCORES]), sizeof(struct candidate));
}

const struct op op_non_max_suppression = {
    .name = "NonMaxSuppression",
    .min_inputs = INPUT_COUNT,
    .max_inputs = INPUT_COUNT,
    .min_outputs = OUTPUT_COUNT,
    .max_outputs = OUTPUT_COUNT,
    .shape_inputs = INPUT_BIT(LIMIT),
    .check = check_suppression,
    .infer = infer_suppression,
    .compute = compute_suppression,
    .scratch_bytes = suppression_scratch_bytes,
    .operations = count_input_elements,
};
