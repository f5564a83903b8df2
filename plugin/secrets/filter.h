/* filter.h: the one filter of passwords, tokens and stored environments.
 *
 * A trace's text reaches the model by xp_intern and xp_event_args, which both apply it, so no analysis or surface needs
 * to. Hiding is idempotent: a value that is all stars counts as hidden already. Any thread may call these. */
#pragma once

#include "base/buffer.h"

#define XP_HIDDEN "***"

enum { XP_SHORTEST_SECRET = 8 }; /* in effect, with its key: "token=ab". Readers need not count in a shorter text */

/* What a key says of its value, in rising order. Any text is also searched for the secrets inside it. */
typedef enum {
    XP_PLAIN,
    XP_MAYBE_ENVIRONMENT, /* `env`: a list of variables is hidden, and "CartPole" is not */
    XP_SECRET_TEXT,       /* `token`: text is hidden, and a number is not */
    XP_SECRET
} xp_secrecy;

xp_secrecy xp_key_secrecy(xp_text key);

/* Of a dictionary's member. `outer` and `parent` are the secrecy and the key of the dictionary itself. */
xp_secrecy xp_member_secrecy(xp_secrecy outer, xp_text parent, xp_text key);

/* Where in a command line of a known program the last word was. */
typedef struct {
    const struct xp_secret_command *command; /* NULL outside one */
    unsigned words;
    bool has_verb, is_next_secret;
} xp_command_history;

/* One record's fields, or one list's items, in turn. All zeros before the first. */
typedef struct {
    xp_secrecy named;   /* by a field "name" or "key", for the field "value" */
    xp_secrecy flagged; /* by a value such as "--token", for the next one */
    xp_command_history line;
} xp_field_history;

/* What earlier fields say of this one. A list's items have the key "value". `text` is empty if the value is no text. */
xp_secrecy xp_implied_secrecy(xp_field_history *history, xp_text key, xp_text text);

/* Of the second item in a list of two, such as ["authorization", "X"]. */
xp_secrecy xp_pair_secrecy(xp_text first);

/* A dictionary is an environment, whatever its own key, if its keys together give XP_WHOLE_ENVIRONMENT. */
enum { XP_HAS_PATH = 1, XP_HAS_USUAL_VARIABLE = 2, XP_WHOLE_ENVIRONMENT = 3 };
unsigned xp_environment_sign(xp_text key);

/* Each returns how many secrets the text holds, but for those that are hidden already. */
size_t xp_count_secrets(xp_secrecy secrecy, xp_text text);
/* Overwrites them with stars, for formats in which a length must not change. */
size_t xp_mask_secrets(xp_secrecy secrecy, char *bytes, size_t size);
/* If `*text` holds any, points it to a copy in `room`, with XP_HIDDEN for each and a NUL after it. Out of memory, the
 * copy is empty and `room` has failed. */
size_t xp_hide_secrets(xp_secrecy secrecy, xp_text *text, xp_buffer *room);

/* The same for a string of any origin, such as a message. The result is `string` or borrows from `room`. */
const char *xp_without_secrets(const char *string, xp_buffer *room);
/* Masks a program's source, in which only literals can be secrets. Lines and columns stay. */
void xp_mask_source_code(char *bytes, size_t size);

/* For messages that quote a piece of `origin`, such as a URL's password: masks its secrets wherever they stand. */
void xp_mask_secrets_of(xp_text origin, char *message);
