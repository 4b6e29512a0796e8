#include "ops/boxes.h"

static float area(struct box box) {
    return MAX(box.bottom - box.top, 0) * MAX(box.right - box.left, 0);
}

float box_overlap(struct box a, struct box b) {
    if (area(a) <= 0 || area(b) <= 0)
        return 0;
    const float shared = area((struct box){MAX(a.top, b.top), MAX(a.left, b.left),
                                           MIN(a.bottom, b.bottom), MIN(a.right, b.right)});
    return shared / (area(a) + area(b) - shared);
}

static bool precedes(const struct candidate *a, const struct candidate *b) {
    if (a->score != b->score)
        return a->score > b->score;
    return a->class_index != b->class_index ? a->class_index < b->class_index : a->box < b->box;
}

static void sink(const struct ranking *ranking, size_t place, struct candidate candidate) {
    struct candidate *heap = ranking->candidates;
    for (size_t child = 2 * place + 1; child < ranking->count; child = 2 * place + 1) {
        child += child + 1 < ranking->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &candidate))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = candidate;
}

void ranking_start(struct ranking *ranking, struct team *team) {
    size_t work = 0;
    for (size_t i = ranking->count / 2; i-- > 0 && ranking->count;) {
        sink(ranking, i, ranking->candidates[i]);
        if (should_stop(team, &work, 16))
            ranking->count = 0;
    }
}

struct candidate ranking_take(struct ranking *ranking) {
    const struct candidate best = ranking->candidates[0];
    ranking->count--;
    sink(ranking, 0, ranking->candidates[ranking->count]);
    return best;
}

void ranking_replace(struct ranking *ranking, struct candidate candidate) {
    sink(ranking, 0, candidate);
}
