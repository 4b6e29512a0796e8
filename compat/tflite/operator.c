/* TfLiteOperator, and calls to a custom operator in any of its three forms. */
#include "kernel.h"

#include <stdlib.h>

struct step {
    TfLiteOperatorStep *bare;
    TfLiteOperatorStepWithData *with_data;
};

struct TfLiteOperator {
    TfLiteBuiltinOperator code;
    const char *name;
    int version;
    void *user_data;
    TfLiteOperatorInit *init;
    TfLiteOperatorInitWithData *init_with_data;
    TfLiteOperatorFree *free;
    TfLiteOperatorFreeWithData *free_with_data;
    struct step prepare, invoke;
};

void *operator_init(const struct registered *op, TfLiteContext *context, const TfLiteNode *node) {
    const char *options = node->custom_initial_data;
    size_t length = (size_t)node->custom_initial_data_size;
    const TfLiteOperator *opaque = op->opaque;
    if (opaque && opaque->init_with_data)
        return opaque->init_with_data(opaque->user_data, (TfLiteOpaqueContext *)context, options,
                                      length);
    if (opaque && opaque->init)
        return opaque->init((TfLiteOpaqueContext *)context, options, length);
    return op->plain.init ? op->plain.init(context, options, length) : NULL;
}

void operator_free(const struct registered *op, TfLiteContext *context, void *state) {
    const TfLiteOperator *opaque = op->opaque;
    if (!state)
        return;
    if (opaque && opaque->free_with_data)
        opaque->free_with_data(opaque->user_data, (TfLiteOpaqueContext *)context, state);
    else if (opaque && opaque->free)
        opaque->free((TfLiteOpaqueContext *)context, state);
    else if (op->plain.free)
        op->plain.free(context, state);
}

static TfLiteStatus take_step(const struct step *step, void *user_data, TfLiteContext *context,
                              TfLiteNode *node, TfLiteStatus if_missing) {
    if (step->with_data)
        return step->with_data(user_data, (TfLiteOpaqueContext *)context, (TfLiteOpaqueNode *)node);
    return step->bare ? step->bare((TfLiteOpaqueContext *)context, (TfLiteOpaqueNode *)node)
                      : if_missing;
}

TfLiteStatus operator_prepare(const struct registered *op, TfLiteContext *context,
                              TfLiteNode *node) {
    if (op->opaque)
        return take_step(&op->opaque->prepare, op->opaque->user_data, context, node, kTfLiteOk);
    return op->plain.prepare ? op->plain.prepare(context, node) : kTfLiteOk;
}

TfLiteStatus operator_invoke(const struct registered *op, TfLiteContext *context,
                             TfLiteNode *node) {
    if (op->opaque)
        return take_step(&op->opaque->invoke, op->opaque->user_data, context, node, kTfLiteError);
    return op->plain.invoke ? op->plain.invoke(context, node) : kTfLiteError;
}

/* Clients of 2.17 pass no `user_data` here, and then set no function that gets it. */
TfLiteOperator *TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char *name, int version,
                                     void *user_data) {
    TfLiteOperator *op = malloc(sizeof *op);
    if (op)
        *op = (TfLiteOperator){
            .code = code, .name = name, .version = version, .user_data = user_data};
    return op;
}

TfLiteOperator *TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char *name,
                                             int version, void *user_data) {
    return TfLiteOperatorCreate(code, name, version, user_data);
}

void TfLiteOperatorDelete(TfLiteOperator *op) {
    free(op);
}

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator *op) {
    return op ? op->code : kTfLiteBuiltinCustom;
}

const char *TfLiteOperatorGetCustomName(const TfLiteOperator *op) {
    return op ? op->name : NULL;
}

int TfLiteOperatorGetVersion(const TfLiteOperator *op) {
    return op ? op->version : -1;
}

void *TfLiteOperatorGetUserData(const TfLiteOperator *op) {
    return op ? op->user_data : NULL;
}

void TfLiteOperatorSetInit(TfLiteOperator *op, TfLiteOperatorInit *init) {
    if (op)
        op->init = init;
}

void TfLiteOperatorSetFree(TfLiteOperator *op, TfLiteOperatorFree *free_state) {
    if (op)
        op->free = free_state;
}

void TfLiteOperatorSetPrepare(TfLiteOperator *op, TfLiteOperatorStep *prepare) {
    if (op)
        op->prepare.bare = prepare;
}

void TfLiteOperatorSetInvoke(TfLiteOperator *op, TfLiteOperatorStep *invoke) {
    if (op)
        op->invoke.bare = invoke;
}

TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator *op, TfLiteOperatorInitWithData *init) {
    if (op)
        op->init_with_data = init;
    return op ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator *op,
                                           TfLiteOperatorFreeWithData *free_state) {
    if (op)
        op->free_with_data = free_state;
    return op ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator *op,
                                              TfLiteOperatorStepWithData *prepare) {
    if (op)
        op->prepare.with_data = prepare;
    return op ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator *op,
                                             TfLiteOperatorStepWithData *invoke) {
    if (op)
        op->invoke.with_data = invoke;
    return op ? kTfLiteOk : kTfLiteError;
}

void TfLiteOperatorSetInplaceOperator(TfLiteOperator *op, uint64_t flags) {
    (void)op;
    (void)flags;
}
