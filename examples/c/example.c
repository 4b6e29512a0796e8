/* Draws a disc and asks the demo's model which shape it is.
 *
 *   cc example.c $(pkg-config --cflags --libs ferrule) -o example
 *   ./example ../shapes/shapes.tflite */
#include <ferrule.h>
#include <stdio.h>

enum { SIDE = 39, CLASSES = 5 };
static const char *const labels[CLASSES] = {"circle", "cross", "square", "star", "triangle"};

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: example shapes.tflite\n", stderr);
        return 2;
    }
    float image[SIDE][SIDE][3], scores[CLASSES];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int c = 0; c < 3; c++)
                image[y][x][c] = (x - 19) * (x - 19) + (y - 19) * (y - 19) < 14 * 14 ? -0.8f : 0.8f;
    fr_tensor input = {image, sizeof image, FR_FLOAT32, {4, {1, SIDE, SIDE, 3}}};
    fr_tensor output = {.data = scores, .bytes = sizeof scores};

    fr_core *core = NULL;
    fr_model *model = NULL;
    fr_compiled_model *compiled = NULL;
    fr_error error;
    /* Any number of threads could share `compiled`, and run it at once. */
    bool failed = fr_core_create(NULL, &core, &error) ||
                  fr_model_read_file(core, argv[1], &model, &error) ||
                  fr_model_compile(model, NULL, &compiled, &error) ||
                  fr_compiled_model_run(compiled, &input, 1, &output, 1, NULL, &error);
    fr_compiled_model_release(compiled);
    fr_model_release(model);
    fr_core_release(core);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int i = 0; i < CLASSES; i++)
        printf("%-8s %.3f\n", labels[i], scores[i]);
    return 0;
}
