/* Running tiles. Staging copies a tile's input to scratch, padded and in the kernel's own type, so
 * that the kernel meets no edges. */
#include "devices/cpu/lower/tiles.h"

#include <string.h>

struct work {
    const struct panels *panels;
    const struct tiling *tiling;
    const struct tile_operands *operands;
};

struct tile {
    size_t image;
    size_t group;
    size_t y;
    size_t x;
    size_t height;
    size_t width;
};

static struct tile tile_at(const struct tiling *tiling, size_t index) {
    struct tile tile = {0};
    if (index > 0) {
        tile.x = index % tiling->tiles_along * tiling->width;
        index /= tiling->tiles_along;
        tile.y = index % tiling->tiles_down * tiling->height;
        index /= tiling->tiles_down;
        tile.group = index % tiling->groups;
        tile.image = index / tiling->groups;
    }
    tile.height = MIN(tiling->height, (size_t)tiling->geometry.y.output - tile.y);
    tile.width = MIN(tiling->width, (size_t)tiling->geometry.x.output - tile.x);
    return tile;
}

/* The input position that a staged position holds, for a tile that starts at output `first`. */
static int64_t source_position(const struct window_axis *axis, const struct staging *staging,
                               size_t first, size_t staged) {
    const int64_t start = (int64_t)first * axis->stride - axis->pad_before;
    if (!staging->is_sparse)
        return start + (int64_t)staged;
    if (axis->taps == 1)
        return start + (int64_t)staged * axis->stride;
    return start + (int64_t)(staged % staging->tap_step) * axis->stride +
           (int64_t)(staged / staging->tap_step) * axis->dilation;
}

/* Writes a little past its end, where what is staged next goes. */
static void pad(char *target, size_t bytes, uint64_t pattern) {
    const uint64_t patterns[2] = {pattern, pattern};
    for (size_t at = 0; at < bytes; at += sizeof patterns)
        memcpy(target + at, patterns, sizeof patterns);
}

static uint64_t padding_pattern(const struct work *work, size_t image) {
    const struct panels *panels = work->panels;
    if (panels->arithmetic == ARITHMETIC_FLOAT)
        return 0;
    const struct input_range *ranges = work->operands->ranges;
    int32_t zero = (ranges ? ranges[image].zero_point : panels->input_zero_point) +
                   operand_offset(panels->isa);
    return panels->operand_bytes == 1 ? (uint8_t)zero * 0x0101010101010101U
                                      : (uint16_t)zero * 0x0001000100010001U;
}

static size_t element_bytes(const struct panels *panels) {
    return panels->arithmetic == ARITHMETIC_FLOAT ? sizeof(float) : 1;
}

static void stage_elements(const struct panels *panels, const char *source, char *target,
                           size_t count) {
    if (panels->arithmetic == ARITHMETIC_FLOAT)
        memcpy(target, source, count * sizeof(float));
    else
        panels->isa->stage((const int8_t *)source, target, count);
}

static void stage_row(const struct work *work, const struct tile *tile, const char *row,
                      uint64_t pattern, char *target) {
    const struct panels *panels = work->panels;
    const struct tiling *tiling = work->tiling;
    const struct window_axis *axis = &tiling->geometry.x;
    const size_t channels = tiling->geometry.channels / tiling->groups;
    const size_t staged_bytes = channels * panels->operand_bytes;
    const bool is_contiguous = !tiling->along.is_sparse && tiling->groups == 1;
    for (size_t at = 0, pixels = 1; at < tiling->along.size; at += pixels) {
        const int64_t x = source_position(axis, &tiling->along, tile->x, at);
        if (is_contiguous) {
            const int64_t until = x < 0 ? 0 : x < axis->input ? axis->input : INT32_MAX + x;
            pixels = MIN((size_t)(until - x), tiling->along.size - at);
        }
        if (x < 0 || x >= axis->input)
            pad(target + at * staged_bytes, pixels * staged_bytes, pattern);
        else
            stage_elements(panels,
                           row + (size_t)x * tiling->geometry.channels * element_bytes(panels),
                           target + at * staged_bytes, pixels * channels);
    }
}

/* Where a tile's operands lie, and the bytes between them. */
struct operand_grid {
    const char *first;
    size_t down;
    size_t along;
    size_t tap_down;
    size_t tap_along;
};

static struct operand_grid find_operands(const struct work *work, const struct tile *tile,
                                         char *staged) {
    const struct panels *panels = work->panels;
    const struct tiling *tiling = work->tiling;
    const struct geometry *geometry = &tiling->geometry;
    const struct window_axis *y = &geometry->y;
    const struct window_axis *x = &geometry->x;
    const size_t channels = geometry->channels / tiling->groups;
    const size_t pixel_bytes = geometry->channels * element_bytes(panels);
    const size_t row_bytes = (size_t)x->input * pixel_bytes;
    const char *image = (const char *)work->operands->input +
                        tile->image * (size_t)y->input * row_bytes +
                        tile->group * channels * element_bytes(panels);
    if (!tiling->is_staged)
        return (struct operand_grid){
            image + (size_t)source_position(y, &tiling->down, tile->y, 0) * row_bytes +
                (size_t)source_position(x, &tiling->along, tile->x, 0) * pixel_bytes,
            (size_t)y->stride * row_bytes, (size_t)x->stride * pixel_bytes,
            (size_t)y->dilation * row_bytes, (size_t)x->dilation * pixel_bytes};

    const size_t staged_pixel = channels * panels->operand_bytes;
    const size_t staged_row = tiling->along.size * staged_pixel;
    const uint64_t pattern = padding_pattern(work, tile->image);
    for (size_t at = 0; at < tiling->down.size; at++) {
        const int64_t source = source_position(y, &tiling->down, tile->y, at);
        if (source < 0 || source >= y->input)
            pad(staged + at * staged_row, staged_row, pattern);
        else
            stage_row(work, tile, image + (size_t)source * row_bytes, pattern,
                      staged + at * staged_row);
    }
    return (struct operand_grid){staged, tiling->down.step * staged_row,
                                 tiling->along.step * staged_pixel,
                                 tiling->down.tap_step * staged_row,
                                 tiling->along.tap_step * staged_pixel};
}

static void list_ranges(const struct work *work, const struct tile *tile, char *scratch) {
    const struct geometry *geometry = &work->tiling->geometry;
    int32_t *terms = (int32_t *)(scratch + work->tiling->terms_offset);
    float *scales = (float *)(scratch + work->tiling->scales_offset);
    /* A tile is whole rows or part of one, so its pixels follow each other. */
    const size_t first =
        (tile->image * (size_t)geometry->y.output + tile->y) * (size_t)geometry->x.output + tile->x;
    for (size_t i = 0; i < tile->height * tile->width; i++) {
        const struct input_range range = work->operands->ranges[(first + i) / geometry->range_pixels];
        terms[i] = range.zero_point + operand_offset(work->panels->isa);
        scales[i] = range.scale;
    }
}

/* Fills the scratch that `block` points to. */
static void describe_tile(const struct work *work, const struct tile *tile, char *scratch,
                          const struct product_block *block) {
    const struct panels *panels = work->panels;
    const struct tiling *tiling = work->tiling;
    const struct geometry *geometry = &tiling->geometry;
    const struct operand_grid grid = find_operands(work, tile, scratch + tiling->staged_offset);
    const char **starts = (const char **)(scratch + tiling->starts_offset);
    size_t *outputs = (size_t *)(scratch + tiling->outputs_offset);
    size_t *runs = (size_t *)(scratch + tiling->runs_offset);
    const size_t x_step = geometry->x_step;
    const size_t width = tile->width;
    for (size_t y = 0; y < tile->height; y++) {
        const char *start = grid.first + y * grid.down;
        const size_t output = geometry->origin + tile->image * geometry->image_step +
                              (tile->y + y) * geometry->y_step + tile->x * x_step +
                              tile->group * panels->layout.columns;
        for (size_t x = 0; x < width; x++) {
            *starts++ = start + x * grid.along;
            *outputs++ = output + x * x_step;
        }
    }
    for (size_t y = 0; y < panels->layout.runs_down; y++)
        for (size_t x = 0; x < panels->layout.runs_along; x++)
            *runs++ = y * grid.tap_down + x * grid.tap_along;

    if (work->operands->ranges)
        list_ranges(work, tile, scratch);
    else if (panels->ones)
        panels->isa->sum_rows(block, panels->ones, (int32_t *)(scratch + tiling->terms_offset));
}

static struct epilogue epilogue_from(struct epilogue epilogue, size_t column) {
    epilogue.start = (const float *)epilogue.start + column;
    if (epilogue.scales) {
        epilogue.column_terms += column;
        epilogue.scales += column;
        epilogue.bias += column;
    }
    return epilogue;
}

static void run_piece(const void *argument, size_t piece, size_t end, size_t lane) {
    (void)end;
    const struct work *work = argument;
    const struct panels *panels = work->panels;
    const struct tiling *tiling = work->tiling;
    const struct tile_operands *operands = work->operands;
    const size_t index = piece / tiling->blocks;
    const size_t column = piece % tiling->blocks * tiling->block_columns;
    const struct tile tile = tile_at(tiling, index);
    const size_t group = tiling->geometry.image_is_group ? tile.image : tile.group;
    char *scratch = (char *)operands->scratch + lane * tiling->lane_bytes;
    const bool has_terms = operands->ranges || panels->ones;
    const struct product_block block = {
        .rows = tile.height * tile.width,
        .row_starts = (const char **)(scratch + tiling->starts_offset),
        .run_count = panels->layout.runs_down * panels->layout.runs_along,
        .run_offsets = (size_t *)(scratch + tiling->runs_offset),
        .run_bytes = panels->run_bytes,
        .pass_rows = tiling->pass_rows,
        .panels = panels->weights + group * panels->group_bytes +
                  column / panels->isa->panel_columns * panels->panel_bytes,
        .panel_bytes = panels->panel_bytes,
        .first_column = column,
        .end_column = MIN(column + tiling->block_columns, panels->layout.columns),
        .epilogue = epilogue_from(panels->epilogue, tile.group * panels->padded_columns),
        .row_terms = has_terms ? (int32_t *)(scratch + tiling->terms_offset) : NULL,
        .row_scales = operands->ranges ? (float *)(scratch + tiling->scales_offset) : NULL,
        .output_offsets = (size_t *)(scratch + tiling->outputs_offset),
        .output = operands->output,
        .residual = operands->residual,
    };
    size_t *described = (size_t *)scratch;
    if (tiling->blocks == 1 || *described != index)
        describe_tile(work, &tile, scratch, &block);
    *described = index;
    if (panels->arithmetic == ARITHMETIC_FLOAT)
        panels->isa->product_float(&block);
    else
        panels->isa->product_integer(&block);
}

void run_tiles(struct team *team, const struct panels *panels, const struct tiling *tiling,
               const struct tile_operands *operands) {
    for (size_t lane = 0; tiling->blocks > 1 && lane < team_width(team); lane++)
        *(size_t *)((char *)operands->scratch + lane * tiling->lane_bytes) = SIZE_MAX;
    size_t tiles =
        tiling->geometry.images * tiling->groups * tiling->tiles_down * tiling->tiles_along;
    parallel_for(team, tiles * tiling->blocks, 1, run_piece,
                 &(struct work){panels, tiling, operands});
}
