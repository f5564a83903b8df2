/* Secrets inside a text: a command line, a URL, a header, `name#key=value#`, or JSON or Python pasted into a string.
 *
 * At each clue the search takes the name around it, and looks at what follows that name. */
#include "secrets/rules.h"

#include "base/vec.h"

/* A longer value is hidden without a closer look. That bounds what each clue costs, since the search goes on after it.
 */
enum { MAX_HARMLESS = 256 };

/* How a name is joined to its value. */
typedef enum {
    UNJOINED,
    TIGHT_EQUALS, /* a=b, --a b */
    SPACED,       /* a = b, a: b, as in prose and in programs too */
    TIGHT_COLON   /* a:b, as in "op:Type" too */
} joint;

/* NUL beyond either end. */
static char byte_at(const xp_secret_search *self, size_t at) { return at < self->text.size ? self->text.data[at] : 0; }
static xp_text slice(const xp_secret_search *self, size_t start, size_t end) {
    return (xp_text){self->text.data + start, end - start};
}
static xp_text nothing(void) { return xp_text_of(""); }

static bool is_name_byte(char byte) { return is_alnum(byte) || byte == '_' || byte == '-' || byte == '.'; }
static bool is_quote(char byte) { return byte == '"' || byte == '\''; }

/* Words of a command line may be parted by NUL, or by the U+FFFD that has replaced it. */
static size_t blank_size(const xp_secret_search *self, size_t at) {
    if (at >= self->text.size) return 0;
    if ((unsigned char)self->text.data[at] <= ' ') return 1;
    return xp_text_starts(xp_text_from(self->text, at), "\xef\xbf\xbd") ? 3 : 0;
}

/* A quote, with the backslashes that it has in a string inside a string. PyTorch writes each of those as a slash. */
static size_t quote_size(const xp_secret_search *self, size_t at) {
    enum { MAX_BACKSLASHES = 7 };
    size_t size = 0;
    char escape = byte_at(self, at) == '/' ? '/' : '\\';
    while (size < MAX_BACKSLASHES && byte_at(self, at + size) == escape) size++;
    return is_quote(byte_at(self, at + size)) ? size + 1 : 0;
}

static size_t after_spaces(const xp_secret_search *self, size_t at) {
    while (is_in(byte_at(self, at), " \t")) at++;
    return at;
}

static size_t after_blanks(const xp_secret_search *self, size_t at) {
    while (blank_size(self, at)) at += blank_size(self, at);
    return at;
}

static size_t end_of(const xp_secret_search *self, xp_text part) {
    return (size_t)(part.data + part.size - self->text.data);
}

static size_t name_end(const xp_secret_search *self, size_t at) {
    while (is_name_byte(byte_at(self, at))) at++;
    return at;
}

/* Up to the same quote, escaped alike, or the end of the line. */
static xp_text quoted_value(const xp_secret_search *self, size_t at) {
    size_t size = quote_size(self, at), end = at + size;
    xp_text quote = slice(self, at, end);
    while (end < self->text.size && byte_at(self, end) != '\n') {
        size_t other = quote_size(self, end);
        if (xp_text_equal(slice(self, end, end + other), quote)) break;
        /* Unless they make a quote of the next string inside, slashes are the value's own, as in "a/". */
        bool is_inner = *quote.data == '/' && other == 2 * size;
        end += byte_at(self, end) == '/' && !is_inner ? 1 : XP_MAX(other, 1);
    }
    return slice(self, at + size, end);
}

static xp_text bracketed_value(const xp_secret_search *self, size_t start) {
    size_t end = start;
    for (size_t open = 0; end < self->text.size && (open || end == start); end++) {
        if (quote_size(self, end)) {
            xp_text inside = quoted_value(self, end);
            end = end_of(self, inside) + quote_size(self, end) - 1;
        } else if (is_in(byte_at(self, end), "{[(")) {
            open++;
        } else if (is_in(byte_at(self, end), "}])")) {
            open--;
        }
    }
    return slice(self, start, XP_MIN(end, self->text.size));
}

/* A password may hold punctuation, so that ends it only before the next "name=". A list of variables goes on there. */
static bool ends_value(const xp_secret_search *self, size_t at, xp_secrecy secrecy) {
    if (!is_in(byte_at(self, at), ",;&#")) return false;
    size_t end = name_end(self, at + 1);
    if (end == at + 1 || byte_at(self, end) != '=') return false;
    return secrecy != XP_MAYBE_ENVIRONMENT || !is_upper(byte_at(self, at + 1));
}

static xp_text bare_value(const xp_secret_search *self, size_t start, xp_secrecy secrecy, bool has_spaces) {
    size_t end = start;
    while (byte_at(self, end) == '*') end++;
    if (end - start >= strlen(XP_HIDDEN) && !is_alnum(byte_at(self, end))) return slice(self, start, end);
    for (; end < self->text.size && !ends_value(self, end, secrecy); end++) {
        if (quote_size(self, end) && !is_alnum(byte_at(self, end + quote_size(self, end)))) break;
        if (!blank_size(self, end)) continue;
        bool is_scheme = xp_is_listed(slice(self, start, end), " bearer basic token digest negotiate ");
        if (byte_at(self, end) != ' ' || !(has_spaces || is_scheme)) break;
    }
    while (end > start && is_in(byte_at(self, end - 1), ",;#)}:`")) end--;
    return slice(self, start, end);
}

/* As XLA writes one: "f32[4]", "token[]" or a tuple. */
static bool is_shape(xp_text value) {
    xp_text rest = value, type = xp_text_cut(&rest, '[');
    if (xp_text_starts(value, "(") || (type.size < value.size && xp_is_listed(type, " pred token bf16 "))) return true;
    return type.size < value.size && type.size >= 2 && is_in(*type.data, "cfsu") && is_digit(type.data[1]);
}

/* Whether a value without quotes is likelier a word of a sentence, a shape or an op's type than a secret. */
static bool is_ordinary(xp_text name, joint how, xp_text value) {
    enum { MIN_TOKEN = 8, MAX_WORD = 20, MAX_TYPE_DIGITS = 2 };
    if (how == TIGHT_EQUALS || xp_text_starts(value, "*") || value.size > MAX_HARMLESS) return false;
    if (is_shape(value)) return true;
    size_t letters = 0, digits = 0;
    for (size_t i = 0; i < value.size; i++) {
        letters += is_letter(value.data[i]) || value.data[i] == '_';
        digits += is_digit(value.data[i]);
    }
    if (how == TIGHT_COLON && !xp_text_has(name, "-")) {
        bool is_type = letters + digits == value.size && digits <= MAX_TYPE_DIGITS && !is_lower(*value.data);
        if (is_type || digits == value.size) return true;
    }
    return xp_text_is(name, "token") && (value.size < MIN_TOKEN || (letters == value.size && letters < MAX_WORD));
}

/* Moves `*at` from the end of a name to the start of its value. */
static joint read_joint(const xp_secret_search *self, size_t *at, bool is_flag) {
    size_t end = *at, next = end + quote_size(self, end);
    if (next > end && byte_at(self, next) == ']') next++; /* environ["A"] = */
    size_t mark = after_spaces(self, next);
    char sign = byte_at(self, mark);
    if (sign == '=' || sign == ':') {
        if (byte_at(self, mark + 1) == sign || xp_text_starts(xp_text_from(self->text, mark), "://")) return UNJOINED;
        *at = sign == '=' && mark == end && !self->is_code ? mark + 1 : after_spaces(self, mark + 1);
        if (*at > end + 1) return SPACED;
        return sign == '=' ? TIGHT_EQUALS : TIGHT_COLON;
    }
    if (next > end && mark > next && quote_size(self, mark) && !self->is_code) { /* JSON without its colon or comma */
        *at = mark;
        return SPACED;
    }
    if (!is_flag) return UNJOINED;
    bool is_listed = next > end && sign == ','; /* ['--a', 'b'] */
    if (is_listed) next = mark + 1;
    while (blank_size(self, next) || xp_text_starts(xp_text_from(self->text, next), "\\\n"))
        next += XP_MAX(blank_size(self, next), 1);
    bool has_value = is_listed ? quote_size(self, next) : next > end && !quote_size(self, end);
    if (!has_value || xp_text_starts(xp_text_from(self->text, next + quote_size(self, next)), "--")) return UNJOINED;
    *at = next;
    return TIGHT_EQUALS;
}

/* Where the next item of a list starts, after a string whose closing quote is at `end`; or 0. */
static size_t next_item(const xp_secret_search *self, size_t end) {
    if (!quote_size(self, end) || byte_at(self, end + quote_size(self, end)) != ',') return 0;
    size_t start = after_blanks(self, end + quote_size(self, end) + 1);
    return start + (byte_at(self, start) == 'b' && quote_size(self, start + 1)); /* Python's bytes */
}

/* The value in ('A', 'b') or ["A", "b"], if it is a secret. `start` and `end` are those of the name. */
static xp_text secret_of_pair(const xp_secret_search *self, size_t start, size_t end) {
    size_t at = next_item(self, end), quote = quote_size(self, end);
    if (!at || !quote_size(self, at) || start <= quote || quote_size(self, start - quote) != quote) return nothing();
    size_t open = start - quote - 1;
    while (open && (blank_size(self, open) || byte_at(self, open) == 'b')) open--;
    xp_secrecy secrecy = xp_pair_secrecy(slice(self, start, end));
    if (!secrecy || !is_in(byte_at(self, open), "([")) return nothing();
    xp_text value = quoted_value(self, at);
    size_t close = after_blanks(self, end_of(self, value) + quote_size(self, at));
    bool is_last = close >= self->text.size || is_in(byte_at(self, close), ")]");
    return is_last && xp_is_secret_value(secrecy, value) ? value : nothing();
}

/* Reads the word of a command line after `*at`, and moves past it. False at the command's end. */
static bool next_word(const xp_secret_search *self, size_t *at, bool is_list, xp_text *word) {
    size_t start = is_list ? next_item(self, *at) : *at;
    if (!start || (!is_list && !blank_size(self, start))) return false;
    while (blank_size(self, start) && byte_at(self, start) != '\n') {
        start += blank_size(self, start);
        if (xp_text_starts(xp_text_from(self->text, start), "\\\n")) start += 2;
    }
    if (quote_size(self, start)) {
        *word = quoted_value(self, start);
        *at = end_of(self, *word) + (is_list ? 0 : quote_size(self, start));
        return true;
    }
    size_t end = start;
    if (byte_at(self, start) == '-' && quote_size(self, start + 2)) { /* -p'a b' */
        end = XP_MIN(end_of(self, quoted_value(self, start + 2)) + quote_size(self, start + 2), self->text.size);
    } else {
        while (end < self->text.size && !blank_size(self, end)) {
            if (quote_size(self, end) && !is_alnum(byte_at(self, end + quote_size(self, end)))) break;
            end++;
        }
    }
    *at = end;
    *word = slice(self, start, end - (end > start && byte_at(self, end - 1) == ';'));
    return word->size;
}

/* `start` and `end` are those of what may be a program's name. */
static xp_text secret_of_command(const xp_secret_search *self, size_t start, size_t end) {
    xp_command_history line;
    bool is_list = next_item(self, end);
    if (!(is_list || blank_size(self, end)) || !xp_begin_command(&line, slice(self, start, end))) return nothing();
    for (xp_text word; line.command && next_word(self, &end, is_list, &word);) {
        xp_text secret = xp_command_secret(&line, word);
        if (!secret.size) continue;
        size_t at = (size_t)(secret.data - self->text.data);
        return secret.data > word.data && quote_size(self, at) ? quoted_value(self, at) : secret;
    }
    return nothing();
}

/* {"name": "A", "value": "b"}. Returns where the value starts, or 0. */
static size_t paired_value(const xp_secret_search *self, size_t end) {
    size_t start = next_item(self, end);
    if (!start) return 0;
    start += quote_size(self, start);
    size_t at = name_end(self, start);
    if (!xp_is_listed(slice(self, start, at), " value ")) return 0;
    return read_joint(self, &at, false) ? at : 0;
}

/* `start` and `end` are those of the name. */
static xp_text assigned_secret(const xp_secret_search *self, size_t start, size_t end) {
    char before = byte_at(self, start - 1);
    bool is_flag = byte_at(self, start) == '-';
    while (start < end && byte_at(self, start) == '-') start++;
    xp_text name = slice(self, start, end);
    if (!self->is_code && xp_text_is(name, "environ") && xp_text_starts(xp_text_from(self->text, end), "({"))
        return bracketed_value(self, end + 1);
    size_t at = paired_value(self, end);
    joint how = SPACED;
    if (!at) {
        at = end;
        how = read_joint(self, &at, is_flag);
    }
    if (!how || (before == '/' && how == TIGHT_COLON)) return nothing();

    bool is_in_query = how == TIGHT_EQUALS && is_in(before, "?&;"),
         is_login = is_flag && xp_is_listed(name, " u user ");
    xp_secrecy secrecy = is_flag ? xp_flag_secrecy(name) : xp_key_secrecy(name);
    if (is_in_query && xp_is_listed(name, " sig signature x-amz-signature x-goog-signature ")) secrecy = XP_SECRET;
    if (is_login || (is_in_query && before != ';' && xp_text_is(name, "key"))) secrecy = XP_SECRET_TEXT;
    if (!secrecy) return nothing();

    xp_text value;
    if (quote_size(self, at)) {
        value = quoted_value(self, at);
        /* A parser's "unexpected token: 'x'". */
        if (before == ' ' && byte_at(self, end) == ':' && xp_text_is(name, "token") && !xp_text_starts(value, "*") &&
            is_ordinary(name, how, value))
            return nothing();
    } else if (self->is_code && !is_flag && !is_in_query) {
        return nothing();
    } else if (is_in(byte_at(self, at), "{[")) {
        value = bracketed_value(self, at);
    } else {
        bool is_encoded = is_in(before, "#,") && xp_text_ends(self->text, "#");
        value = bare_value(self, at, secrecy, is_encoded || xp_is_listed(name, " cookie set-cookie authorization "));
        if (!value.size || is_ordinary(name, how, value)) return nothing();
    }
    if (value.size > MAX_HARMLESS) return value;
    if (is_login && !xp_text_starts(value, "*")) { /* curl's user:password, and not Docker's 1000:1000 */
        xp_text password = value;
        xp_text_cut(&password, ':');
        if (!xp_is_secret_value(secrecy, password)) return nothing();
    }
    return xp_is_secret_value(secrecy, value) ? value : nothing();
}

static bool sets_variable(xp_text text, const char *name) {
    for (const char *at; (at = memmem(text.data, text.size, name, strlen(name)));) {
        bool starts_name = at == text.data || !(is_upper(at[-1]) || at[-1] == '_');
        text = xp_text_from(text, (size_t)(at - text.data) + strlen(name));
        if (starts_name && text.size && (is_in(*text.data, "='\"\\") || xp_text_starts(text, "/\""))) return true;
    }
    return false;
}

static const char *const usual[] = {"HOME", "PWD", "SHELL", "USER", "LOGNAME", "HOSTNAME", "SHLVL", "LANG", "TERM"};

unsigned xp_environment_sign(xp_text key) {
    if (!key.size || !is_upper(*key.data)) return 0;
    for (size_t i = 0; i < XP_COUNT(usual); i++)
        if (xp_text_is(key, usual[i])) return XP_HAS_USUAL_VARIABLE;
    return xp_text_is(key, "PATH") ? XP_HAS_PATH : 0;
}

/* A whole environment, as `env` or Python prints it, has PATH and more that no command line sets. */
static bool is_environment(xp_secret_search *self) {
    if (self->is_code || self->is_no_environment) return false;
    self->is_no_environment = true;
    if (!sets_variable(self->text, "PATH")) return false;
    for (size_t i = 0; i < XP_COUNT(usual); i++)
        if (sets_variable(self->text, usual[i])) return true;
    return false;
}

/* The letter of "\n" or "\t", or of PyTorch's "/n". */
static bool is_escape_letter(const xp_secret_search *self, size_t at) {
    return is_in(byte_at(self, at - 1), "\\/") && is_in(byte_at(self, at), "nrt");
}

/* Also after an escape, as in "\nhf_..." or "%3Dhf_...". */
static bool starts_word(const xp_secret_search *self, size_t at) {
    return !is_alnum(byte_at(self, at - 1)) || byte_at(self, at - 2) == '\\' || byte_at(self, at - 3) == '%' ||
           is_escape_letter(self, at - 1);
}

static bool begins_private_key(const xp_secret_search *self, size_t clue) {
    enum { MAX_HEADING = 32 };
    xp_text heading = slice(self, clue - XP_MIN(clue, MAX_HEADING), clue);
    return xp_text_ends(heading, "PRIVATE ") && xp_text_has(heading, "BEGIN ") &&
           xp_text_starts(xp_text_from(self->text, clue), "KEY");
}

static xp_text secret_by_name(xp_secret_search *self, size_t start, size_t end) {
    if (!self->pending.size) self->pending = secret_of_command(self, start, end);
    xp_text found = secret_of_pair(self, start, end);
    return found.size ? found : assigned_secret(self, start, end);
}

/* Looks at the name around a clue, and moves past that name. */
static xp_text secret_near(xp_secret_search *self, size_t clue) {
    enum { MAX_NAME = 256 };
    size_t start = clue, end = name_end(self, clue);
    while (start && clue - start < MAX_NAME && is_name_byte(byte_at(self, start - 1))) start--;
    self->at = XP_MAX(end, clue + 1);
    if (xp_text_starts(xp_text_from(self->text, clue), "://"))
        return xp_url_credentials(slice(self, start, clue), xp_text_from(self->text, clue + strlen("://")));
    if (end == clue) return nothing();
    if (start == clue && begins_private_key(self, clue))
        return xp_private_key(xp_text_from(self->text, clue + strlen("KEY")));
    xp_text upto = xp_text_head(self->text, XP_MIN(end + 2, self->text.size));
    for (size_t at = clue; at < end; at = xp_next_clue(upto, at + 1)) {
        xp_text token = starts_word(self, at) ? xp_shaped_secret(xp_text_from(self->text, at)) : nothing();
        if (token.size) return token;
    }
    if (xp_text_ends(slice(self, start, end), "PATH") && is_environment(self)) return self->text;
    xp_text found = secret_by_name(self, start, end);
    return found.size || !is_escape_letter(self, start) ? found : secret_by_name(self, start + 1, end);
}

/* `found` is empty if the search has reached the pending secret. One that touches or passes it is joined to it. */
static xp_text with_pending(xp_secret_search *self, xp_text found) {
    xp_text pending = self->pending;
    if (!pending.size || (found.size && found.data + found.size < pending.data)) return found;
    self->pending = nothing();
    if (!found.size) return pending;
    size_t start = (size_t)(XP_MIN(found.data, pending.data) - self->text.data);
    return slice(self, start, XP_MAX(end_of(self, found), end_of(self, pending)));
}

bool xp_next_secret(xp_secret_search *self, xp_text *found) {
    for (size_t clue; (clue = xp_next_clue(self->text, self->at)) < self->text.size || self->pending.size;) {
        bool is_due = self->pending.size && self->text.data + clue >= self->pending.data;
        *found = is_due ? nothing() : secret_near(self, clue);
        if (!found->size && !is_due) continue;
        *found = with_pending(self, *found);
        if (is_environment(self)) *found = with_pending(self, self->text);
        self->at = end_of(self, *found);
        return true;
    }
    return false;
}
