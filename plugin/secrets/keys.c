/* Which keys name a secret. A key is cut into words, at punctuation, digits and capitals, and mostly its last word
 * decides: `hf_token` is a token, and `token_count` is a count. */
#include "secrets/rules.h"

#include "base/vec.h"

#include <strings.h>

/* These name a secret wherever they stand, also at the end of a word, as in PGPASSWORD. */
static const char *const secret_words[] = {"password",   "passwords", "passwd",       "passphrase",  "passcode",
                                           "secret",     "secrets",   "credential",   "credentials", "creds",
                                           "apikey",     "apikeys",   "accesskey",    "secretkey",   "privatekey",
                                           "accountkey", "authkey",   "authorization"};
/* As the last word, these say something about a secret and are not one. */
static const char descriptions[] = " file files filename path dir folder name names id ids count len length size type "
                                   "kind mode format enabled required provider source url uri time ms us ns py cc ";
/* As the last word, these only tell one secret from another. */
static const char variants[] = " value val str string b base hex raw json header prod production dev test staging old "
                               "backup read write ro rw v ";
/* Before "token" or "key", these make it a model's or a program's. */
static const char model_words[] =
    " pad padding eos bos eot eod sos unk unknown sep cls mask blank next prev previous first last per start end stop "
    "begin special new input output image video audio vision text decode decoded decoder prefill draft target bonus "
    "sample sampled generated predicted current cur top best class prompt prefix suffix middle think word sub one "
    "single max min num n to by ordering effect cache sort rng prng random dropout init attention attn query partition "
    "primary group metric label data obs forward backward fwd bwd second ";
/* Before "key" or "pass", these make it a credential. */
static const char credential_words[] =
    " api access secret private priv auth account license licence encryption signing master client app application "
    "consumer "
    "subscription service ssh ssl tls gpg pgp hmac aes deploy admin root user db database smtp mail redis proxy sas "
    "storage aws gcp azure openai anthropic wandb comet neptune hf kaggle ngc stripe ";
/* After "env", these make it a process's. */
static const char variable_words[] = " var vars variable variables dump ";
/* As the last word of a key under "env", these make it a simulator's. */
static const char simulator_words[] = " name id type mode task version game domain suite level class ";
/* As the first word, these make a number a switch or an amount. */
static const char amount_words[] = " use has is no with num n max min ";

enum { MAX_WORDS = 16, MAX_WORD = 24 };

typedef struct {
    xp_text key;
    xp_text words[MAX_WORDS];
    size_t count;
} phrase;

bool xp_is_listed(xp_text word, const char *list) {
    char entry[MAX_WORD + 3] = " ";
    if (!word.size || word.size > MAX_WORD) return false;
    for (size_t i = 0; i < word.size; i++) entry[i + 1] = is_upper(word.data[i]) ? word.data[i] | ' ' : word.data[i];
    entry[word.size + 1] = ' ';
    return strstr(list, entry);
}

static bool ends_with(xp_text word, const char *end) {
    size_t size = strlen(end);
    return word.size >= size && (word.data[word.size - 1] | ' ') == end[size - 1] &&
           strncasecmp(word.data + word.size - size, end, size) == 0;
}

static bool is_word(xp_text word, const char *other) { return word.size == strlen(other) && ends_with(word, other); }

/* "apiKey" has a word at K, and so has "APIKey". */
static bool starts_word(xp_text key, size_t at) {
    return is_upper(key.data[at]) && (is_lower(key.data[at - 1]) || (at + 1 < key.size && is_lower(key.data[at + 1])));
}

/* Of a very long key, the last words. */
static phrase split(xp_text key) {
    phrase self = {.key = key};
    for (size_t at = 0, end; at < key.size; at = end) {
        end = at + 1;
        if (!is_letter(key.data[at])) continue;
        while (end < key.size && is_letter(key.data[end]) && !starts_word(key, end)) end++;
        if (self.count == MAX_WORDS) {
            self.count--;
            memmove(self.words, self.words + 1, self.count * sizeof *self.words);
        }
        self.words[self.count++] = (xp_text){key.data + at, end - at};
    }
    return self;
}

/* As environment variables are named. */
static bool is_capitals(xp_text text) {
    for (size_t i = 0; i < text.size; i++)
        if (is_lower(text.data[i])) return false;
    return true;
}

static bool has_secret_word(const phrase *self) {
    for (size_t i = 0; i < self->count; i++)
        for (size_t s = 0; s < XP_COUNT(secret_words); s++)
            if (ends_with(self->words[i], secret_words[s])) return true;
    return false;
}

static xp_secrecy environment_secrecy(const phrase *self) {
    for (size_t i = 0; i < self->count; i++) {
        xp_text word = self->words[i];
        if (is_word(word, "environ") || is_word(word, "envp") || is_word(word, "envvars")) return XP_SECRET;
        if (!is_word(word, "env") && !is_word(word, "envs") && !is_word(word, "environment")) continue;
        if (i + 1 == self->count) {
            bool is_variable = is_word(word, "env") && self->count == 1 && is_capitals(word);
            return is_variable ? XP_SECRET_TEXT : XP_MAYBE_ENVIRONMENT;
        }
        if (xp_is_listed(self->words[i + 1], variable_words)) return XP_SECRET;
        /* One variable of a flattened environment, as in "env.HOME". */
        xp_text rest = xp_text_from(self->key, (size_t)(word.data + word.size - self->key.data));
        if (rest.size > 2 && is_capitals(rest) && (*rest.data != '_' || !is_capitals(word))) return XP_SECRET;
    }
    return XP_PLAIN;
}

static xp_secrecy last_word_secrecy(const phrase *self) {
    size_t count = self->count;
    while (count > 1 && xp_is_listed(self->words[count - 1], variants)) count--;
    if (count > 2 && is_word(self->words[count - 1], "id") && is_word(self->words[count - 2], "key")) count--;
    xp_text last = self->words[count - 1], before = count > 1 ? self->words[count - 2] : xp_text_of("");
    bool is_variable = is_capitals(self->key);
    if (ends_with(last, "token")) {
        if (last.size > strlen("token")) before = xp_text_head(last, last.size - strlen("token"));
        else if (before.size && before.data[before.size] == '.') return XP_SECRET_TEXT; /* only what holds it */
        return xp_is_listed(before, model_words) ? XP_PLAIN : XP_SECRET_TEXT;
    }
    if (is_word(last, "id") && is_word(before, "secret")) return XP_SECRET_TEXT;
    if (is_word(last, "tokens")) return xp_is_listed(before, " api access auth ") ? XP_SECRET_TEXT : XP_PLAIN;
    if (is_word(last, "keys")) return xp_is_listed(before, credential_words) ? XP_SECRET_TEXT : XP_PLAIN;
    if (is_word(last, "key") || is_word(last, "pass")) {
        if (xp_is_listed(before, credential_words)) return XP_SECRET;
        return is_variable && !xp_is_listed(before, model_words) ? XP_SECRET_TEXT : XP_PLAIN;
    }
    if (is_word(last, "pwd")) return count > 1 || !is_variable ? XP_SECRET : XP_PLAIN;
    if (is_word(last, "pat")) return is_variable || xp_is_listed(before, " github gh gitlab ") ? XP_SECRET : XP_PLAIN;
    if (xp_is_listed(last, " url uri ") && is_word(before, "webhook")) return XP_SECRET_TEXT;
    return xp_is_listed(last, " auth oauth cookie cookies jwt bearer sas webhook ") ? XP_SECRET_TEXT : XP_PLAIN;
}

/* Inlined, its large frame would be set up for every key. */
__attribute__((noinline)) static xp_secrecy secrecy_by_words(xp_text key) {
    phrase self = split(key);
    if (!self.count) return XP_PLAIN;
    xp_secrecy secrecy = last_word_secrecy(&self), of_environment = environment_secrecy(&self);
    if (has_secret_word(&self) && !xp_is_listed(self.words[self.count - 1], descriptions)) secrecy = XP_SECRET;
    if (secrecy == XP_SECRET && xp_is_listed(self.words[0], amount_words)) secrecy = XP_SECRET_TEXT;
    return XP_MAX(secrecy, of_environment);
}

xp_secrecy xp_key_secrecy(xp_text key) { return xp_next_clue(key, 0) < key.size ? secrecy_by_words(key) : XP_PLAIN; }

/* A key is also judged with its parent's, as arguments show it: "api.key". */
xp_secrecy xp_member_secrecy(xp_secrecy outer, xp_text parent, xp_text key) {
    enum { MAX_PATH = 128 };
    xp_secrecy own = xp_key_secrecy(key);
    if (!own && parent.size && parent.size + key.size < MAX_PATH) {
        char path[MAX_PATH];
        memcpy(path, parent.data, parent.size);
        path[parent.size] = '.';
        memcpy(path + parent.size + 1, key.data, key.size);
        own = xp_key_secrecy((xp_text){path, parent.size + 1 + key.size});
    }
    if (outer != XP_MAYBE_ENVIRONMENT) return XP_MAX(outer, own);
    if (is_capitals(key)) return XP_SECRET;
    /* It may be a simulator's settings. A variable's value is always text. */
    return xp_is_listed(xp_text_after_last(key, "_"), simulator_words) ? own : XP_MAX(own, XP_SECRET_TEXT);
}

xp_secrecy xp_flag_secrecy(xp_text name) {
    return xp_is_listed(name, " key pass ") ? XP_SECRET_TEXT : xp_key_secrecy(name);
}

/* An id in a vocabulary, or a measure. A long row of digits is neither. */
static bool is_number(xp_text value) {
    enum { MAX_DIGITS = 10 };
    size_t digits = 0;
    for (size_t i = 0; i < value.size; i++) {
        if (is_digit(value.data[i])) digits++;
        else if (!is_in(value.data[i], "+-.e")) return false;
    }
    return digits && (digits <= MAX_DIGITS || xp_text_has(value, "."));
}

/* Such as <s>, [CLS] or [101, 102]. */
static bool is_model_token(xp_text value) {
    if (xp_text_starts(value, "<")) return xp_text_ends(value, ">");
    return xp_text_starts(value, "[") && xp_text_ends(value, "]") && is_capitals(value) && !xp_text_has(value, "\"") &&
           !xp_text_has(value, "'");
}

static bool precedes_colon(xp_text text, size_t at) {
    while (at < text.size && is_in(text.data[at], "\"'\\ ")) at++;
    return at < text.size && text.data[at] == ':';
}

/* "A=b ...", or {"A": "b"}. Not "CartPole/seed=1". */
static bool lists_variables(xp_text value) {
    for (size_t at = 0, start = 0; at < value.size; at++) {
        xp_text name = {value.data + start, at - start};
        if (value.data[at] == '=' && name.size && (!start || is_capitals(name))) return true;
        bool is_key = start && is_in(value.data[at], "\"'\\:") && is_in(*value.data, "{[");
        if (is_key && name.size && is_upper(*name.data) && is_capitals(name) && precedes_colon(value, at)) return true;
        if (!is_alnum(value.data[at]) && value.data[at] != '_') start = at + 1;
    }
    return xp_text_has(value, "PATH") || xp_text_has(value, "HOME");
}

bool xp_is_secret_value(xp_secrecy secrecy, xp_text value) {
    if (!secrecy || !value.size || xp_is_listed(value, " true false none null ... {} [] ")) return false;
    if (secrecy == XP_MAYBE_ENVIRONMENT) return lists_variables(value) || xp_text_starts(value, "*");
    return secrecy == XP_SECRET || !(is_number(value) || is_model_token(value));
}

static xp_secrecy secrecy_of_option(xp_text text) {
    if (text.size < 2 || *text.data != '-' || xp_text_has(text, "=") || xp_text_has(text, " ")) return XP_PLAIN;
    return xp_flag_secrecy(xp_text_from(text, text.data[1] == '-' ? 2 : 1));
}

xp_secrecy xp_pair_secrecy(xp_text first) {
    if (xp_next_clue(first, 0) == first.size) return XP_PLAIN;
    for (size_t i = 0; i < first.size; i++)
        if (!is_alnum(first.data[i]) && !is_in(first.data[i], "_-.")) return XP_PLAIN;
    /* ["token", "position"] names two axes. */
    return xp_text_is(first, "token") || *first.data == '-' ? XP_PLAIN : xp_key_secrecy(first);
}

static bool is_command_secret(xp_command_history *line, xp_text word) {
    if (line->command && xp_command_secret(line, word).size) return true;
    bool may_be_program = word.size == 2 || xp_next_clue(word, 0) < word.size; /* a clue takes three bytes */
    if (may_be_program) xp_begin_command(line, word);
    return false;
}

xp_secrecy xp_implied_secrecy(xp_field_history *history, xp_text key, xp_text text) {
    if (is_word(key, "name") || is_word(key, "key")) history->named = xp_key_secrecy(text);
    if (!is_word(key, "value")) return XP_PLAIN;
    xp_secrecy flagged = xp_text_starts(text, "--") ? XP_PLAIN : history->flagged;
    history->flagged = secrecy_of_option(text);
    if (is_command_secret(&history->line, text)) return XP_SECRET;
    return XP_MAX(history->named, flagged);
}
