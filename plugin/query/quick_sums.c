#include "query/quick_sums.h"

#include "analysis/ops/event_sums.h"

#include <ctype.h>
#include <strings.h>

#define TABLE "xp_sums"
#define SPACES " \t\r\n\f\v"

enum { OWN_COLUMNS = 9 };

static const xp_column columns[] = {
    {"name", XP_TEXT, ""},           {"label", XP_TEXT, ""},
    {"kind", XP_TEXT, ""},           {"op", XP_TEXT, ""},
    {"xp_count", XP_INTEGER, ""},    {"xp_total", XP_INTEGER, ""},
    {"xp_self", XP_INTEGER, ""},     {"xp_least", XP_INTEGER, ""},
    {"xp_most", XP_INTEGER, ""},     {"id", XP_INTEGER, ""},
    {"track_id", XP_INTEGER, ""},    {"start_ps", XP_INTEGER, ""},
    {"duration_ps", XP_INTEGER, ""}, {"self_ps", XP_INTEGER, ""},
    {"depth", XP_INTEGER, ""},       {"parent_id", XP_INTEGER, ""},
    {"step", XP_INTEGER, ""},        {0},
};

bool xp_sums_have(const char *column) {
    for (size_t i = 0; i < OWN_COLUMNS; i++)
        if (strcmp(columns[i].name, column) == 0) return true;
    return false;
}

/* A sum that passes 64 bits takes several rows. */
static void add_rows(xp_table *out, const xp_run *run, const xp_symbol *symbol, xp_event_sum sum) {
    const char *op = symbol->op == XP_NONE ? NULL : xp_op_name(&run->ops.items[symbol->op]);
    while (sum.count || sum.total) {
        int64_t total = (int64_t)XP_MIN(sum.total, INT64_MAX), self = (int64_t)XP_MIN(sum.self, INT64_MAX);
        const xp_value cells[XP_COUNT(columns) - 1] = {
            xp_string(symbol->name), xp_string(symbol->label), xp_string(xp_kind_names[symbol->kind]),
            xp_string(op),           xp_integer(sum.count),    xp_integer(total),
            xp_integer(self),        xp_integer(sum.shortest), xp_integer(sum.longest)};
        xp_table_append(out, cells, XP_COUNT(cells));
        sum.count = 0;
        sum.total -= total;
        sum.self -= self;
    }
}

static bool add_up(const xp_run *run, const xp_selection *selection, bool wants_self, xp_table *out, xp_error *err) {
    xp_event_sum *sums = xp_sum_events(run, selection, XP_ALL_TIME, wants_self);
    if (!sums) return xp_fail_memory(err);
    for (size_t i = 0; i < run->symbols.count; i++) add_rows(out, run, &run->symbols.items[i], sums[i]);
    free(sums);
    return true;
}

static bool run_without_self(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    return add_up(run, selection, false, out, err);
}

static bool run_with_self(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    return add_up(run, selection, true, out, err);
}

static const xp_analysis tables[] = {{TABLE, "", columns, .run = run_without_self},
                                     {TABLE, "", columns, .run = run_with_self}};

static const struct {
    const char *function, *argument, *replacement;
} aggregates[] = {
    {"count", "*", "coalesce(sum(xp_count), 0)"},
    {"count", "1", "coalesce(sum(xp_count), 0)"},
    {"sum", "duration_ps", "sum(xp_total)"},
    {"sum", "self_ps", "sum(xp_self)"},
    {"total", "duration_ps", "total(xp_total)"},
    {"total", "self_ps", "total(xp_self)"},
    {"avg", "duration_ps", "(total(xp_total) / sum(xp_count))"},
    {"avg", "self_ps", "(total(xp_self) / sum(xp_count))"},
    {"min", "duration_ps", "min(xp_least)"},
    {"max", "duration_ps", "max(xp_most)"},
};

/* Any other word before a parenthesis might be an aggregate or a window, which would see how few the rows are. */
static const char *const before_parentheses[] = {
    "select", "where", "by",     "having",  "and",  "or",       "not",    "in",     "as",    "when",
    "then",   "else",  "cast",   "round",   "abs",  "coalesce", "ifnull", "lower",  "upper", "length",
    "instr",  "iif",   "substr", "replace", "trim", "rtrim",    "printf", "format", NULL};
static const char *const refused[] = {"over", "join", "rowid", "oid", "_rowid_", "window", NULL};
static const char *const after_table[] = {"", ";", "where", "group", "order", "limit", NULL};

static bool is_in_word(char letter) { return isalnum((unsigned char)letter) || letter == '_' || (letter & 0x80); }

/* A word, a string or one other character, after any space and comments; empty at the end. */
static xp_text next_token(const char **sql) {
    const char *at = *sql + strspn(*sql, SPACES);
    while (at[0] == '-' && at[1] == '-') {
        at = strchrnul(at, '\n');
        at += strspn(at, SPACES);
    }
    const char *end = *at == '\'' ? strchrnul(at + 1, '\'') : at;
    while (is_in_word(*end)) end++;
    if (*end && !is_in_word(*at)) end++;
    *sql = end;
    return (xp_text){at, (size_t)(end - at)};
}

static bool is(xp_text token, const char *word) {
    return token.size == strlen(word) && strncasecmp(token.data, word, token.size) == 0;
}

static bool is_among(xp_text token, const char *const *words) {
    while (*words && !is(token, *words)) words++;
    return *words;
}

/* If one of the aggregates starts with that token, moves past it. */
static const char *replace_aggregate(xp_text function, const char **sql) {
    const char *rest = *sql;
    xp_text opening = next_token(&rest), argument = next_token(&rest), closing = next_token(&rest);
    for (size_t i = 0; is(opening, "(") && is(closing, ")") && i < XP_COUNT(aggregates); i++)
        if (is(function, aggregates[i].function) && is(argument, aggregates[i].argument)) {
            *sql = rest;
            return aggregates[i].replacement;
        }
    return NULL;
}

/* Quoted names, block comments and byte order marks, which SQLite takes for space, are not worth knowing. */
static bool is_harmless(xp_text token, xp_text following) {
    if (strchr("\"`[\xef", *token.data) || (is(token, "/") && is(following, "*")) || is_among(token, refused))
        return false;
    return !is_in_word(*token.data) || !is(following, "(") || is_among(token, before_parentheses);
}

const xp_analysis *xp_rewrite_sums(const char *sql, xp_buffer *out) {
    size_t selects = 0, tables_read = 0;
    bool sums = false, wants_self = false;
    if (strcasestr(sql, "xp_")) return NULL;
    for (const char *copied = sql; *sql; copied = sql) {
        xp_text token = next_token(&sql), following = next_token(&(const char *){sql});
        const char *replacement = replace_aggregate(token, &sql);
        if (replacement) {
            sums = true;
            wants_self |= strstr(replacement, "xp_self") != NULL;
        } else if (token.size && !is_harmless(token, following)) return NULL;
        if (is(token, "from")) {
            if (!is(next_token(&sql), "events")) return NULL;
            if (!is_among(next_token(&(const char *){sql}), after_table)) return NULL;
            replacement = "FROM " TABLE " AS events";
            tables_read++;
        }
        selects += is(token, "select");
        xp_buffer_append(out, copied, (size_t)((replacement ? token.data : sql) - copied));
        if (replacement) xp_buffer_printf(out, " %s ", replacement);
    }
    return sums && selects == 1 && tables_read == 1 && !out->failed ? &tables[wants_self] : NULL;
}
