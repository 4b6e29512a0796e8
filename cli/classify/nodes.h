/* Questions about a node's operator. */
#ifndef CLI_CLASSIFY_NODES_H
#define CLI_CLASSIFY_NODES_H

#include <ferrule.h>
#include <string.h>

static inline bool is_a(const fr_node *node, const char *type) {
    return strcmp(node->type, type) == 0;
}

/* Whether it only moves or re-encodes the numbers of its first input. */
static inline bool keeps_numbers(const fr_node *node) {
    static const char *const types[] = {"Cast",         "Concat",        "Convert",  "ExpandDims",
                                        "Gather",       "Identity",      "Pad",      "Reshape",
                                        "ResizeLinear", "ResizeNearest", "Reverse",  "Slice",
                                        "Split",        "Squeeze",       "Transpose"};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (is_a(node, types[i]))
            return true;
    return false;
}

#endif
