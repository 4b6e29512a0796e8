#include "classify/image.h"

#include <jpeglib.h>
#include <setjmp.h>

#include <jerror.h>

/* Encoders write a dozen scans or so, and each costs a pass over the whole image. */
enum { SCAN_LIMIT = 100 };

/* The decoder's own shrinking lets some aliasing through, so it stops this far above the wanted
 * size and leaves the rest to a better filter. */
#define SHRINK_MARGIN 1.5

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    fr_error *error;
};

static _Noreturn void give_up(j_common_ptr jpeg, const char *message) {
    struct decoder *decoder = jpeg->client_data;
    set_message(decoder->error, "%s", message);
    longjmp(decoder->escape, 1);
}

static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    give_up(jpeg, message);
}

/* libjpeg only warns when it makes pixels up. */
static void on_message(j_common_ptr jpeg, int level) {
    if (level >= 0)
        return;
    const struct jpeg_decompress_struct *source = (j_decompress_ptr)jpeg;
    switch (jpeg->err->msg_code) {
    case JWRN_JPEG_EOF:
        /* Once rows are coming out, it may be just the end marker that is missing. */
        if (source->output_scan_number == 0 || source->arith_code)
            give_up(jpeg, "the file is cut short");
        break;
    case JWRN_HIT_MARKER: give_up(jpeg, "the file is cut short or damaged");
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC: give_up(jpeg, "the file is damaged");
    default: break;
    }
}

static void on_progress(j_common_ptr jpeg) {
    if (((j_decompress_ptr)jpeg)->input_scan_number > SCAN_LIMIT)
        give_up(jpeg, "it has more than the limit of 100 scans");
}

/* Only the powers of two have vector code in libjpeg-turbo. */
static unsigned shrink_factor(const struct image *image, struct size wanted) {
    double width = SHRINK_MARGIN * (double)(is_transposed(image) ? wanted.height : wanted.width);
    double height = SHRINK_MARGIN * (double)(is_transposed(image) ? wanted.width : wanted.height);
    unsigned factor = DCTSIZE;
    while (factor > 1 &&
           (image->exact_width < factor * width || image->exact_height < factor * height))
        factor /= 2;
    return factor;
}

/* Adobe's programs, and all that write their marker, store inks inverted. */
static void cmyk_to_rgb(const struct image *image, bool is_inverted) {
    unsigned char *pixels = image->pixels;
    unsigned flip = is_inverted ? 0 : 255;
    for (size_t i = 0, count = image->size.width * image->size.height; i < count; i++) {
        unsigned brightness = pixels[4 * i + 3] ^ flip;
        for (size_t c = 0; c < RGB; c++)
            pixels[RGB * i + c] = ((pixels[4 * i + c] ^ flip) * brightness + 127) / 255;
    }
}

static bool decode(struct decoder *decoder, const struct bytes *file, struct size wanted,
                   struct image *image) {
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &decoder->progress;
    jpeg_mem_src(jpeg, file->data, file->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (!image_set_size(image, jpeg->image_width, jpeg->image_height, decoder->error))
        return false;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        image_set_orientation(image, marker->data, marker->data_length);

    bool has_inks = jpeg->num_components == 4;
    jpeg->out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
    jpeg->scale_num = 1;
    jpeg->scale_denom = shrink_factor(image, wanted);
    image->exact_width /= jpeg->scale_denom;
    image->exact_height /= jpeg->scale_denom;
    jpeg_start_decompress(jpeg);

    size_t channels = (size_t)jpeg->output_components;
    image->size = (struct size){jpeg->output_width, jpeg->output_height};
    if (!image_allocate(image, channels, decoder->error))
        return false;
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = image->pixels + jpeg->output_scanline * image->size.width * channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (has_inks)
        cmyk_to_rgb(image, jpeg->saw_Adobe_marker);
    return true;
}

static bool decode_or_escape(struct decoder *decoder, const struct bytes *file, struct size wanted,
                             struct image *image) {
    if (setjmp(decoder->escape))
        return false;
    return decode(decoder, file, wanted, image);
}

bool decode_jpeg(const struct bytes *file, struct size wanted, struct image *image,
                 fr_error *error) {
    struct decoder decoder = {.progress.progress_monitor = on_progress, .error = error};
    decoder.jpeg.client_data = &decoder;
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = on_error;
    decoder.errors.emit_message = on_message;
    bool ok = decode_or_escape(&decoder, file, wanted, image);
    jpeg_destroy_decompress(&decoder.jpeg);
    return ok;
}
