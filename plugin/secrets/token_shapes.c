/* Secrets that show by their own form. A prefix stays, since it tells the reader what was there. */
#include "secrets/rules.h"

#include "base/vec.h"

const xp_token_shape xp_token_shapes[] = {
    {"hf_", "", 20},
    {"api_org_", "", 20},
    {"sk-", "-_", 20},
    {"sk_live_", "", 16},
    {"sk_test_", "", 16},
    {"rk_live_", "", 16},
    {"ghp_", "", 20},
    {"gho_", "", 20},
    {"ghu_", "", 20},
    {"ghs_", "", 20},
    {"ghr_", "", 20},
    {"github_pat_", "_", 20},
    {"glpat-", "-_.", 16},
    {"AKIA", "", 16},
    {"ASIA", "", 16},
    {"AIza", "-_", 30},
    {"ya29.", "-_.", 20},
    {"GOCSPX-", "-_", 20},
    {"xoxb-", "-", 10},
    {"xoxp-", "-", 10},
    {"xoxa-", "-", 10},
    {"xoxs-", "-", 10},
    {"xapp-", "-", 20},
    {"hooks.slack.com/services/", "/", 20},
    {"npm_", "", 30},
    {"pypi-", "-_", 40},
    {"dckr_pat_", "-_", 20},
    {"nvapi-", "-_", 30},
    {"gsk_", "", 30},
    {"xai-", "", 30},
    {"r8_", "", 30},
    {"dapi", "", 32},
    {"hvs.", "-_", 20},
    {"wandb_v1_", "-_", 30},
    {"wandb login ", "-_", 30},
    {"eyJ", "-_.=", 30}, /* a JSON web token */
    {"Bearer ", "-_.~+/=", 12},
    {"bearer ", "-_.~+/=", 20},
    {0},
};

/* A random one has a digit or a capital, or repeats itself as samples do. "sk-learn-like-estimator" has words. */
static bool looks_random(xp_text body) {
    size_t hyphens = 0;
    for (size_t i = 0; i < body.size; i++) {
        if (is_upper(body.data[i]) || is_digit(body.data[i])) return true;
        hyphens += is_in(body.data[i], "-_");
    }
    return hyphens < 2;
}

xp_text xp_private_key(xp_text rest) {
    if (xp_text_starts(rest, " BLOCK")) rest = xp_text_from(rest, strlen(" BLOCK"));
    if (!xp_text_starts(rest, "-----")) return xp_text_head(rest, 0);
    xp_text body = xp_text_from(rest, strlen("-----"));
    const char *end = memmem(body.data, body.size, "-----END", strlen("-----END"));
    return end ? xp_text_head(body, (size_t)(end - body.data)) : body;
}

xp_text xp_shaped_secret(xp_text rest) {
    for (const xp_token_shape *shape = xp_token_shapes; shape->prefix; shape++) {
        if (*shape->prefix != *rest.data || !xp_text_starts(rest, shape->prefix)) continue;
        xp_text body = xp_text_from(rest, strlen(shape->prefix));
        size_t size = 0;
        while (size < body.size &&
               (is_alnum(body.data[size]) || body.data[size] == '*' || is_in(body.data[size], shape->alphabet)))
            size++;
        body.size = size;
        if (size >= shape->min && looks_random(body)) return body;
    }
    return xp_text_head(rest, 0);
}

static bool is_port(xp_text text) {
    size_t digits = 0;
    while (digits < text.size && is_digit(text.data[digits])) digits++;
    return digits == text.size || is_in(text.data[digits], digits ? "/?#,;:).'" : ":/{$<%");
}

/* People paste passwords with "/" or "@" in them unescaped, so this goes to the last "@" before the host's end. */
xp_text xp_url_credentials(xp_text scheme, xp_text rest) {
    enum { MAX_CREDENTIALS = 4096, MIN_CUT = 8 };
    size_t end = 0;
    bool has_password = false;
    for (size_t at = 0; at < XP_MIN(rest.size, MAX_CREDENTIALS); at++) {
        char byte = rest.data[at];
        if ((unsigned char)byte <= ' ' || byte == '"' || (byte == '[' && !has_password)) break;
        if (is_in(byte, "/?#,'") && (end || !has_password)) break;
        if (xp_text_starts(xp_text_from(rest, at), "://")) break;
        if (byte == ':' && !end && !is_port(xp_text_from(rest, at + 1))) has_password = true;
        if (byte == '@') end = at;
        if (!end && has_password && at + 1 == rest.size && at >= MIN_CUT) end = rest.size; /* cut before its "@" */
    }
    /* With these, a name alone is a user's or a container's. Elsewhere it may be a token. */
    bool is_name = !has_password && xp_is_listed(scheme, " abfs abfss az wasb wasbs oci ssh sftp ftp hdfs webhdfs ");
    return xp_text_head(rest, is_name ? 0 : end);
}
