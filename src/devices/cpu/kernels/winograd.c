/* The transforms of Winograd's F(2x2, 3x3), at the points 0, 1 and -1, and of F(4x4, 3x3), which
 * takes 0 and both signs of two others. Each is applied down a tile and then along it. */
#include "devices/cpu/kernels/vector.h"

enum { MAX_SIDE = MAX_WINOGRAD_SIZE + 2 };

INLINE vf add_scaled(vf x, float factor, vf y) {
    return vf_fma(y, vf_splat(factor), x);
}

INLINE void transform_inputs(int size, const vf *d, vf *t) {
    if (size == 2) {
        t[0] = d[0] - d[2];
        t[1] = d[1] + d[2];
        t[2] = d[2] - d[1];
        t[3] = d[1] - d[3];
        return;
    }
    const float a = WINOGRAD_NEAR;
    const float b = WINOGRAD_FAR;
    UNROLLED
    for (int i = 0; i < 2; i++) {
        const float point = i ? b : a;
        const float other = i ? a : b;
        const vf even = add_scaled(d[4], -other * other, d[2]);
        const vf odd = add_scaled(d[3], -other * other, d[1]);
        t[2 * i + 1] = add_scaled(even, point, odd);
        t[2 * i + 2] = add_scaled(even, -point, odd);
        t[5 * i] =
            add_scaled(add_scaled(d[i + 4], a * a * b * b, d[i]), -(a * a + b * b), d[i + 2]);
    }
}

INLINE void transform_products(int size, const vf *m, vf *y) {
    if (size == 2) {
        y[0] = m[0] + m[1] + m[2];
        y[1] = m[1] - m[2] - m[3];
        return;
    }
    const float a = WINOGRAD_NEAR;
    const float b = WINOGRAD_FAR;
    y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    y[1] = add_scaled((m[1] - m[2]) * a, b, m[3] - m[4]);
    y[2] = add_scaled((m[1] + m[2]) * (a * a), b * b, m[3] + m[4]);
    y[3] = add_scaled(add_scaled(m[5], a * a * a, m[1] - m[2]), b * b * b, m[3] - m[4]);
}

INLINE void input_vector(int size, const float *const *pixels, size_t at, size_t lanes,
                         float *target, size_t step) {
    const int side = size + 2;
    vf columns[MAX_SIDE][MAX_SIDE];
    vf line[MAX_SIDE];
    UNROLLED
    for (int x = 0; x < side; x++) {
        UNROLLED
        for (int y = 0; y < side; y++)
            line[y] = vf_load_some(pixels[y * side + x] + at, lanes);
        transform_inputs(size, line, columns[x]);
    }
    UNROLLED
    for (int y = 0; y < side; y++) {
        vf row[MAX_SIDE];
        UNROLLED
        for (int x = 0; x < side; x++)
            line[x] = columns[x][y];
        transform_inputs(size, line, row);
        UNROLLED
        for (int x = 0; x < side; x++, target += step)
            vf_store(target + at, row[x]);
    }
}

void PER_ISA(winograd_input)(int size, const float *const *pixels, size_t channels, float *target,
                             size_t step) {
    if (size == 2)
        FOR_EACH_VECTOR(channels, input_vector(2, pixels, at, some, target, step));
    else
        FOR_EACH_VECTOR(channels, input_vector(4, pixels, at, some, target, step));
}

INLINE void output_vector(int size, const struct winograd_output *tile, size_t at, size_t lanes) {
    const struct epilogue *epilogue = tile->epilogue;
    const size_t column = tile->first_column + at;
    const int side = size + 2;
    const float *products = tile->products + at;
    vf rows[MAX_SIDE][MAX_WINOGRAD_SIZE];
    vf line[MAX_SIDE];
    UNROLLED
    for (int y = 0; y < side; y++) {
        UNROLLED
        for (int x = 0; x < side; x++, products += tile->step)
            line[x] = vf_load(products);
        transform_products(size, line, rows[y]);
    }
    const vf bias = vf_load((const float *)epilogue->start + column);
    for (size_t x = 0; x < tile->width; x++) {
        vf sums[MAX_WINOGRAD_SIZE];
        UNROLLED
        for (int y = 0; y < side; y++)
            line[y] = rows[y][x];
        transform_products(size, line, sums);
        size_t offset = x * tile->x_step + column;
        UNROLLED
        for (int y = 0; y < size; y++, offset += tile->y_step) {
            if ((size_t)y == tile->height)
                break;
            vf value = vf_clamp(sums[y] + bias, epilogue->clamp);
            if (tile->residual)
                value = vf_clamp(value + vf_load_some(tile->residual + offset, lanes),
                                 epilogue->total_clamp);
            if (epilogue->slopes)
                value = vf_leak(value, vf_load(epilogue->slopes + column));
            vf_store_some(tile->output + offset, value, lanes);
        }
    }
}

void PER_ISA(winograd_output)(int size, const struct winograd_output *tile) {
    struct winograd_output copy = *tile;
    const struct epilogue epilogue = *tile->epilogue;
    copy.epilogue = &epilogue;
    if (size == 2)
        FOR_EACH_VECTOR(copy.columns, output_vector(2, &copy, at, some));
    else
        FOR_EACH_VECTOR(copy.columns, output_vector(4, &copy, at, some));
}
