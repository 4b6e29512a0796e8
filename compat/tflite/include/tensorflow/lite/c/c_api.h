/* Ferrule's drop-in for TensorFlow Lite: models, interpreters, signatures and tensors.
 *
 * A call that fails gives NULL or a status, and tells the cause to the error reporter if there is
 * one. Models serve any number of threads. An interpreter serves one call at a time, and a call
 * that meets another fails; TfLiteInterpreterCancel and the calls that only describe are the
 * exceptions. Models, options, interpreters and runners can be deleted in any order, and deleting
 * NULL does nothing. */
#ifndef FERRULE_TFLITE_C_API_H
#define FERRULE_TFLITE_C_API_H

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/c_api_types.h"

#include <stdlib.h> /* clients count on getting it from here */

typedef struct TfLiteModel TfLiteModel;
typedef struct TfLiteInterpreterOptions TfLiteInterpreterOptions;
typedef struct TfLiteInterpreter TfLiteInterpreter;
typedef struct TfLiteSignatureRunner TfLiteSignatureRunner;

/* `format` is the finished message with each % doubled, and takes nothing from `arguments`. */
typedef void TfLiteReporterFunction(void *user_data, const char *format, va_list arguments);

/* The release whose interface this follows, then Ferrule's own: "2.19.0+ferrule.0.1.0". */
TFL_API const char *TfLiteVersion(void);
TFL_API const char *TfLiteExtensionApisVersion(void);
TFL_API int TfLiteSchemaVersion(void);

/* ---- Models: each keeps a copy of its bytes -------------------------------------------------- */

TFL_API TfLiteModel *TfLiteModelCreate(const void *data, size_t bytes);
TFL_API TfLiteModel *TfLiteModelCreateWithErrorReporter(const void *data, size_t bytes,
                                                        TfLiteReporterFunction *reporter,
                                                        void *user_data);
TFL_API TfLiteModel *TfLiteModelCreateFromFile(const char *path);
TFL_API TfLiteModel *TfLiteModelCreateFromFileWithErrorReporter(const char *path,
                                                                TfLiteReporterFunction *reporter,
                                                                void *user_data);
TFL_API void TfLiteModelDelete(TfLiteModel *model);

/* ---- Options: an interpreter keeps a copy of them -------------------------------------------- */

TFL_API TfLiteInterpreterOptions *TfLiteInterpreterOptionsCreate(void);
TFL_API TfLiteInterpreterOptions *
TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions *from);
TFL_API void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions *options);

/* The default, -1, and 0 both mean one thread. */
TFL_API void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions *options,
                                                   int32_t threads);
/* The XNNPACK delegate gives its thread count. Any other is declined, and the model runs anyway. */
TFL_API void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions *options,
                                                 TfLiteOpaqueDelegate *delegate);
TFL_API void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions *options,
                                                      TfLiteReporterFunction *reporter,
                                                      void *user_data);
TFL_API void TfLiteInterpreterOptionsAddOperator(TfLiteInterpreterOptions *options,
                                                 TfLiteOperator *op);
TFL_API TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions *options,
                                                                bool enable);

/* ---- Interpreters ---------------------------------------------------------------------------- */

/* `options` may be NULL. Interpreters of one model share its packed weights and its threads. */
TFL_API TfLiteInterpreter *TfLiteInterpreterCreate(const TfLiteModel *model,
                                                   const TfLiteInterpreterOptions *options);
/* If a call is in progress, this cancels it and leaves it to free the interpreter. */
TFL_API void TfLiteInterpreterDelete(TfLiteInterpreter *interpreter);

/* A `position` counts inputs or outputs; an `index` is a tensor's number in the model file. A
 * tensor stays at its address for as long as the interpreter lives. */
TFL_API int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter *interpreter);
TFL_API int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter *interpreter);
TFL_API const int *TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter *interpreter);
TFL_API const int *TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter *interpreter);
TFL_API TfLiteTensor *TfLiteInterpreterGetInputTensor(const TfLiteInterpreter *interpreter,
                                                      int32_t position);
TFL_API const TfLiteTensor *TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter *interpreter,
                                                             int32_t position);
/* Intermediate results are described, but have no data. */
TFL_API TfLiteTensor *TfLiteInterpreterGetTensor(const TfLiteInterpreter *interpreter, int index);

/* Takes any shape. Whether the model can work with it shows when tensors are next allocated. */
TFL_API TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter *interpreter,
                                                        int32_t position, const int *dims,
                                                        int32_t rank);
/* Needed before the first run and after a resize. With nothing changed, it does nothing. */
TFL_API TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter *interpreter);
TFL_API TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter *interpreter);
/* Makes the run in progress give kTfLiteCancelled. Fails unless the options enabled it. */
TFL_API TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter *interpreter);

/* ---- Signatures: inputs and outputs go by name, and are listed in the order of their names --- */

TFL_API int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter *interpreter);
TFL_API const char *TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter *interpreter,
                                                     int32_t position);
/* A NULL key gives the main graph, also of a model that has no signatures. */
TFL_API TfLiteSignatureRunner *
TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter *interpreter, const char *key);
TFL_API void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner *runner);

TFL_API size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner *runner);
TFL_API size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner *runner);
TFL_API const char *TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner *runner,
                                                      int32_t position);
TFL_API const char *TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner *runner,
                                                       int32_t position);
TFL_API TfLiteTensor *TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner *runner,
                                                          const char *name);
TFL_API const TfLiteTensor *
TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner *runner, const char *name);

/* Changes only the dimensions that the model leaves unknown. */
TFL_API TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner *runner,
                                                            const char *name, const int *dims,
                                                            int32_t rank);
TFL_API TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner *runner);
TFL_API TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner *runner);

/* ---- Tensors --------------------------------------------------------------------------------- */

TFL_API TfLiteType TfLiteTensorType(const TfLiteTensor *tensor);
TFL_API int32_t TfLiteTensorNumDims(const TfLiteTensor *tensor);
TFL_API int32_t TfLiteTensorDim(const TfLiteTensor *tensor, int32_t axis);
TFL_API size_t TfLiteTensorByteSize(const TfLiteTensor *tensor);
/* NULL until tensors are allocated. It then stays until they are allocated again, but for an
 * output that a run makes larger than it has been. */
TFL_API void *TfLiteTensorData(const TfLiteTensor *tensor);
TFL_API const char *TfLiteTensorName(const TfLiteTensor *tensor);
TFL_API TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor *tensor);

/* `bytes` must be the tensor's size exactly. Any number of copies can run side by side. */
TFL_API TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor *tensor, const void *data,
                                                size_t bytes);
TFL_API TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor *tensor, void *data, size_t bytes);

/* ---- Custom operators, written against c_api_opaque.h ---------------------------------------- */

/* `name` must outlive the operator, and the operator the interpreters that use it. */
TFL_API TfLiteOperator *TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char *name,
                                             int version, void *user_data);
TFL_API TfLiteOperator *TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char *name,
                                                     int version, void *user_data);
TFL_API void TfLiteOperatorDelete(TfLiteOperator *op);
TFL_API TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator *op);
TFL_API const char *TfLiteOperatorGetCustomName(const TfLiteOperator *op);
TFL_API int TfLiteOperatorGetVersion(const TfLiteOperator *op);
TFL_API void *TfLiteOperatorGetUserData(const TfLiteOperator *op);

/* As in TfLiteRegistration. The forms with data get the operator's `user_data`, and win. */
typedef void *TfLiteOperatorInit(TfLiteOpaqueContext *context, const char *options, size_t length);
typedef void TfLiteOperatorFree(TfLiteOpaqueContext *context, void *state);
typedef TfLiteStatus TfLiteOperatorStep(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node);
typedef void *TfLiteOperatorInitWithData(void *user_data, TfLiteOpaqueContext *context,
                                         const char *options, size_t length);
typedef void TfLiteOperatorFreeWithData(void *user_data, TfLiteOpaqueContext *context, void *state);
typedef TfLiteStatus TfLiteOperatorStepWithData(void *user_data, TfLiteOpaqueContext *context,
                                                TfLiteOpaqueNode *node);

TFL_API void TfLiteOperatorSetInit(TfLiteOperator *op, TfLiteOperatorInit *init);
TFL_API void TfLiteOperatorSetFree(TfLiteOperator *op, TfLiteOperatorFree *free_state);
TFL_API void TfLiteOperatorSetPrepare(TfLiteOperator *op, TfLiteOperatorStep *prepare);
TFL_API void TfLiteOperatorSetInvoke(TfLiteOperator *op, TfLiteOperatorStep *invoke);
TFL_API TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator *op,
                                                   TfLiteOperatorInitWithData *init);
TFL_API TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator *op,
                                                   TfLiteOperatorFreeWithData *free_state);
TFL_API TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator *op,
                                                      TfLiteOperatorStepWithData *prepare);
TFL_API TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator *op,
                                                     TfLiteOperatorStepWithData *invoke);
/* Permits outputs to share the inputs' memory, which Ferrule never has them do. */
TFL_API void TfLiteOperatorSetInplaceOperator(TfLiteOperator *op, uint64_t flags);

#endif
