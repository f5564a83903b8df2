/* op_names.h: what TensorFlow's and XLA's names mean. */
#pragma once

#include "model/run.h"

typedef struct {
    xp_text name, type;
    bool known; /* if not, `name` is the whole text and `type` is empty */
} xp_tf_op_name;

/* Splits "scope/name:Type", "jit(f)/add:" and "Iterator::Map" by XProf's rules. */
xp_tf_op_name xp_parse_tf_op_name(xp_text text);

/* Of a framework's op that runs on the host. */
xp_kind xp_tf_op_kind(xp_text type);
/* Of an HLO instruction, by its category or name. */
xp_kind xp_xla_instruction_kind(xp_text category);
/* Of a host event that is no op. */
xp_kind xp_xla_runtime_kind(xp_text name);

/* The runtime starts a group with these on every call, so they mark no step. */
bool xp_tf_is_implicit_root(xp_text name);
