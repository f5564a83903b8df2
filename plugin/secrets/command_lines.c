/* Programs that take a secret with no telling name before it. `-p` is a password to one, and a port to the next. */
#include "secrets/rules.h"

const xp_secret_command xp_secret_commands[] = {
    {" wandb huggingface-cli auth ", "ndb -cl uth ", "login", XP_IN_OPERAND, NULL}, /* "auth" as in `hf auth login` */
    {" aws ", "aws ", "set", XP_AFTER_KEY, NULL},
    {" docker podman nerdctl buildah skopeo oras helm az oc ", "doc dma rdc lda sko ora hel az  oc  ", "login",
     XP_AFTER_OPTION, "-p"},
    {" mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump ", "ysq iad ", NULL, XP_IN_OPTION, "-p"},
    {" sshpass mongo mongosh mongodump mongorestore ", "pas ngo ", NULL, XP_AFTER_OPTION, "-p"},
    {" redis-cli valkey-cli ", "-cl ", NULL, XP_AFTER_OPTION, "-a"},
    {0},
};

bool xp_begin_command(xp_command_history *self, xp_text word) {
    xp_text program = xp_text_after_last(word, "/");
    for (const xp_secret_command *command = xp_secret_commands; command->programs; command++) {
        if (!xp_is_listed(program, command->programs)) continue;
        *self = (xp_command_history){command, .has_verb = !command->verb};
        return true;
    }
    return false;
}

/* Not the next word of a sentence, as in "wandb login failed", nor an account. */
static bool may_be_token(xp_text word) {
    enum { MAX_WORD = 15 };
    if (xp_text_has(word, "@")) return false;
    for (size_t i = 0; i < word.size; i++)
        if (is_digit(word.data[i]) || (i && is_upper(word.data[i])) || word.data[i] == '*') return true;
    return word.size > MAX_WORD;
}

/* Of a word after the verb. */
static xp_text secret_part(xp_command_history *self, xp_text word) {
    const xp_secret_command *command = self->command;
    xp_text none = xp_text_head(word, 0);
    if (self->is_next_secret) return word;
    if (command->place == XP_AFTER_KEY) {
        self->is_next_secret = xp_key_secrecy(word) >= XP_SECRET_TEXT;
    } else if (command->place == XP_IN_OPERAND) {
        if (xp_text_starts(word, "-") || xp_text_has(word, "://")) return none;
        if (may_be_token(word)) return word;
        self->command = NULL;
    } else if (xp_text_starts(word, command->option)) {
        xp_text rest = xp_text_from(word, strlen(command->option));
        self->is_next_secret = command->place == XP_AFTER_OPTION;
        return xp_text_from(rest, xp_text_starts(rest, "="));
    }
    return none;
}

xp_text xp_command_secret(xp_command_history *self, xp_text word) {
    enum { MAX_WORDS = 32 };
    xp_text secret = xp_text_head(word, 0);
    self->words++;
    /* sshpass's own options end where its command begins. */
    if (self->words > MAX_WORDS || xp_is_listed(word, " && || | ; & ssh scp sftp rsync run exec "))
        self->command = NULL;
    else if (self->has_verb) secret = secret_part(self, word);
    else self->has_verb = xp_text_is(word, self->command->verb);
    if (secret.size) self->command = NULL;
    return secret;
}
