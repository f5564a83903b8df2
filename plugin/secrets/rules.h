/* rules.h: what the parts of the filter share. */
#pragma once

#include "secrets/filter.h"

/* These go by ASCII, whatever the locale. */
static inline bool is_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }
static inline bool is_lower(char byte) { return byte >= 'a' && byte <= 'z'; }
static inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
static inline bool is_letter(char byte) { return is_upper(byte) || is_lower(byte); }
static inline bool is_alnum(char byte) { return is_letter(byte) || is_digit(byte); }
static inline bool is_in(char byte, const char *set) { return byte && strchr(set, byte); }

/* prefilter.c. Every rule needs one of a few words, so most text is passed over after one quick look for them. */

/* The place of the next three bytes, from `from` on, that may be part of such a word; else the text's size. */
size_t xp_next_clue(xp_text text, size_t from);

/* command_lines.c */

typedef struct xp_secret_command {
    const char *programs; /* as for xp_is_listed */
    const char *clues;    /* three bytes of each program, and a space after each three */
    const char *verb;     /* that must come first, or NULL */
    enum { XP_IN_OPERAND, XP_AFTER_KEY, XP_IN_OPTION, XP_AFTER_OPTION /* or in it */ } place;
    const char *option;
} xp_secret_command;

extern const xp_secret_command xp_secret_commands[]; /* ends with NULL programs */

/* Whether `word` names such a program. If so, pass on the words after it, until `command` is NULL. */
bool xp_begin_command(xp_command_history *self, xp_text word);
/* The word's secret part, or an empty text. */
xp_text xp_command_secret(xp_command_history *self, xp_text word);

/* keys.c */

/* Whether `word`, in any case, is in a list that has a space before and after each entry. */
bool xp_is_listed(xp_text word, const char *list);
/* Of an option without its dashes. */
xp_secrecy xp_flag_secrecy(xp_text name);
/* Whether all of a value is to be hidden. */
bool xp_is_secret_value(xp_secrecy secrecy, xp_text value);

/* inside_text.c */

/* Set `text`, and `is_code` if it is a program's source. */
typedef struct {
    xp_text text;
    bool is_code;
    size_t at;
    bool is_no_environment; /* known not to be */
    xp_text pending;        /* a command's secret, which waits for those before it */
} xp_secret_search;

/* The next secret inside the text. They come in order, and neither overlap nor are empty. */
bool xp_next_secret(xp_secret_search *self, xp_text *found);

/* token_shapes.c. Each takes a text from some place on, and gives its secret part, or an empty text. */

/* At the start of a word: a token whose maker gave it a form of its own. */
xp_text xp_shaped_secret(xp_text rest);
/* After "BEGIN ... PRIVATE KEY": what stands before its last line, or all the rest if that was cut off. */
xp_text xp_private_key(xp_text rest);
/* After "://": the user and password. */
xp_text xp_url_credentials(xp_text scheme, xp_text rest);

typedef struct {
    const char *prefix;
    const char *alphabet; /* besides letters and digits */
    size_t min;           /* characters after the prefix */
} xp_token_shape;

extern const xp_token_shape xp_token_shapes[]; /* ends with a NULL prefix */
