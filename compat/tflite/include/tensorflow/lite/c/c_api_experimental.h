/* Ferrule's drop-in for TensorFlow Lite: variables, host buffers and custom operators. */
#ifndef FERRULE_TFLITE_C_API_EXPERIMENTAL_H
#define FERRULE_TFLITE_C_API_EXPERIMENTAL_H

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

/* The state of recurrent operators. Resource variables are neither listed nor reset. */
TFL_API TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter *interpreter);
TFL_API int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter *interpreter);
TFL_API TfLiteTensor *TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter *interpreter,
                                                         int32_t position);

TFL_API int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter *interpreter,
                                                     int32_t position);
TFL_API int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter *interpreter,
                                                      int32_t position);

/* Makes runs use the host's buffer for an input or output. It must be aligned to 64 bytes unless
 * `flags` waives that, and be large enough when tensors are allocated. */
TFL_API TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(
    TfLiteInterpreter *interpreter, int index, const TfLiteCustomAllocation *allocation,
    int64_t flags);

TFL_API TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner *runner);

/* Serves every version of the operator. Where Ferrule has one of that name, Ferrule's runs. */
TFL_API void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions *options,
                                                 const char *name,
                                                 const TfLiteRegistration *registration,
                                                 int32_t min_version, int32_t max_version);

/* Ferrule's own builtin operators always run, so these two choose nothing. */
TFL_API void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions *options,
                                                  TfLiteBuiltinOperator code,
                                                  const TfLiteRegistration *registration,
                                                  int32_t min_version, int32_t max_version);
TFL_API TfLiteInterpreter *
TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel *model,
                                       const TfLiteInterpreterOptions *options);

/* Like TfLiteInterpreterOptionsAddDelegate. */
TFL_API TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter *interpreter,
                                                              TfLiteDelegate *delegate);

/* With no delegate in charge, data is always in memory, and these have nothing to do. */
TFL_API void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions *options, bool enable);
TFL_API void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions *options,
                                                               bool enable);
TFL_API void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter *interpreter, bool allow);
TFL_API TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter *interpreter,
                                                                 int index);

#endif
