#include "classify/resize.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A pixel and one spare number. */
typedef float pixel_vector __attribute__((vector_size(4 * sizeof(float))));
typedef int32_t level_vector __attribute__((vector_size(4 * sizeof(int32_t))));

/* For each output position along an axis, the weights of `taps` input positions in a row. */
struct filter {
    size_t taps;
    size_t *firsts;
    float *weights;
};

static struct filter make_filter(size_t input, double extent, size_t output) {
    double step = extent / (double)output, radius = fmax(step, 1);
    size_t taps = MIN((size_t)ceil(2 * radius), input);
    struct filter filter = {taps, allocate(output, sizeof(size_t)),
                            allocate(output * taps, sizeof(float))};
    for (size_t i = 0; i < output; i++) {
        double centre = ((double)i + 0.5) * step - 0.5, first = floor(centre - radius) + 1;
        filter.firsts[i] = MIN((size_t)MAX(first, 0), input - taps);
        float *weights = filter.weights + i * taps, total = 0;
        for (size_t tap = 0; tap < taps; tap++) {
            double position = (double)(filter.firsts[i] + tap);
            double nearness = radius - fabs(position - centre), coverage = extent - position;
            weights[tap] = (float)(MAX(nearness, 0) * MIN(coverage, 1));
            total += weights[tap];
        }
        for (size_t tap = 0; tap < taps; tap++)
            weights[tap] /= total;
    }
    return filter;
}

static void free_filter(const struct filter *filter) {
    free(filter->firsts);
    free(filter->weights);
}

/* Two rows a pass halve the traffic through `sums`. */
static void blend_rows(const unsigned char *restrict rows, size_t length, const float *weights,
                       size_t taps, float *restrict sums) {
    memset(sums, 0, length * sizeof *sums);
    for (size_t tap = 0; tap < taps; tap += 2) {
        bool is_pair = tap + 1 < taps;
        const unsigned char *upper = rows + tap * length, *lower = is_pair ? upper + length : upper;
        float upper_weight = weights[tap], lower_weight = is_pair ? weights[tap + 1] : 0;
        for (size_t i = 0; i < length; i++)
            sums[i] += upper_weight * upper[i] + lower_weight * lower[i];
    }
}

static void blend_columns(const float *restrict row, struct filter filter, size_t count,
                          unsigned char *restrict target, ptrdiff_t step) {
    for (size_t x = 0; x < count; x++) {
        const float *source = row + RGB * filter.firsts[x];
        const float *weights = filter.weights + x * filter.taps;
        pixel_vector sum = {0.5f, 0.5f, 0.5f, 0.5f};
        for (size_t tap = 0; tap < filter.taps; tap++) {
            pixel_vector pixel;
            memcpy(&pixel, source + RGB * tap, sizeof pixel);
            sum += weights[tap] * pixel;
        }
        level_vector levels = __builtin_convertvector(sum, level_vector);
        for (ptrdiff_t c = 0; c < RGB; c++)
            target[(ptrdiff_t)x * step + c] = (unsigned char)levels[c];
    }
}

/* Where a stored pixel (x, y) goes in the upright image: origin + x * x_step + y * y_step. */
struct placement {
    ptrdiff_t origin;
    ptrdiff_t x_step;
    ptrdiff_t y_step;
};

static struct placement place(const struct image *image, struct size size) {
    int code = image->orientation;
    bool mirrors = code == 2 || code == 3 || code == 6 || code == 7;
    bool flips = code == 3 || code == 4 || code == 7 || code == 8;
    ptrdiff_t row = RGB * (ptrdiff_t)size.width;
    ptrdiff_t across = mirrors ? -RGB : RGB, down = flips ? -row : row;
    ptrdiff_t origin = (mirrors ? row - RGB : 0) + (flips ? row * ((ptrdiff_t)size.height - 1) : 0);
    return is_transposed(image) ? (struct placement){origin, down, across}
                                : (struct placement){origin, across, down};
}

unsigned char *resize_upright(const struct image *image, struct size size) {
    struct size stored = is_transposed(image) ? (struct size){size.height, size.width} : size;
    struct filter across = make_filter(image->size.width, image->exact_width, stored.width);
    struct filter down = make_filter(image->size.height, image->exact_height, stored.height);
    struct placement placement = place(image, size);
    size_t length = RGB * image->size.width;
    float *row = allocate(length + 1, sizeof *row);
    unsigned char *pixels = allocate(size.width * size.height, RGB);

    /* Rows go first: that pass meets every pixel, and it vectorises along their whole length. */
    for (size_t y = 0; y < stored.height; y++) {
        blend_rows(image->pixels + down.firsts[y] * length, length, down.weights + y * down.taps,
                   down.taps, row);
        blend_columns(row, across, stored.width,
                      pixels + placement.origin + (ptrdiff_t)y * placement.y_step,
                      placement.x_step);
    }
    free(row);
    free_filter(&across);
    free_filter(&down);
    return pixels;
}
