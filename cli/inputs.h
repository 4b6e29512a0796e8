/* The --input files of `run` and `bench`. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "commands.h"

/* Sets each input of a request from its file. Inputs without one are an error or, with
 * `makes_up_the_rest`, get seeded random numbers. */
bool set_inputs(const struct session *session, fr_request *request, bool makes_up_the_rest,
                fr_error *error);

#endif
