/* The operators that the runtime itself runs: branches, loops, variables and the host's own. */
#ifndef FR_OPS_CONTROL_H
#define FR_OPS_CONTROL_H

#include "graph/operator.h"

/* (bool condition, operands...) runs graphs[0] on the operands if the condition holds, or else
 * graphs[1], and gives that graph's outputs. */
extern const struct op op_if;

/* (operands...) runs graphs[1] on the operands, and on its own outputs from then on, for as long
 * as graphs[0] gives true for them. Shapes may change from round to round. */
extern const struct op op_while;

struct control_attributes {
    uint32_t graphs[2];
};

/* () gives a variable's value, and (x) sets it. */
extern const struct op op_read_variable;
extern const struct op op_assign_variable;

struct variable_attributes {
    uint32_t variable;
    fr_shape shape; /* the variable's, which may be partly unknown */
};

/* An operator that Ferrule lacks; see `struct foreign`. Any of its inputs may be left out. */
extern const struct op op_foreign;

#endif
