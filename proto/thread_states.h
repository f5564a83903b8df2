/* thread_states.h: the values of a sample's stat `thread_state`, which the collector writes and the server reads. */
#pragma once

#define XP_STATE_RUNNING "running"
#define XP_STATE_SLEEPING "sleeping"
#define XP_STATE_READING "reading" /* a file */
#define XP_STATE_WRITING "writing"
#define XP_STATE_SOCKET "socket" /* or a pipe */
#define XP_STATE_CHILD "child_process"
#define XP_STATE_LOCK "lock"
#define XP_STATE_GIL "gil"
#define XP_STATE_GARBAGE "garbage_collection"

/* Of the stack from which an op was called, which is no sample: whether autograd was recording. */
#define XP_STATE_OP "op"
#define XP_STATE_OP_WITH_GRADIENTS "op_with_gradients"
