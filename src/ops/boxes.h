/* What the operators of detection.h share. */
#ifndef FR_OPS_BOXES_H
#define FR_OPS_BOXES_H

#include "ops/numbers.h"

struct box {
    float top;
    float left;
    float bottom;
    float right;
};

/* Intersection over union. It is 0 for a box without area. */
float box_overlap(struct box a, struct box b);

struct candidate {
    float score;
    uint32_t class_index;
    uint32_t box;
    uint32_t rivals_seen;
};

/* Gives candidates best first. Detectors want a few of many, so it is a heap and not a sort. */
struct ranking {
    struct candidate *candidates;
    size_t count;
};

/* Call once the candidates are in. It leaves none if the team has stopped. */
void ranking_start(struct ranking *ranking, struct team *team);

/* Removes the best. */
struct candidate ranking_take(struct ranking *ranking);

/* Puts another candidate in the place of the best. */
void ranking_replace(struct ranking *ranking, struct candidate candidate);

#endif
