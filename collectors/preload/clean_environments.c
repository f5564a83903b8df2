#include "collectors/preload/clean_environments.h"

#include "collectors/sources/source_api.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define AUTOSTART "XPLAINER_AUTOSTART="

static bool is_autostarted;
static pid_t own_pid;
static atomic_bool has_child, has_warned;
static char child_name[64];

static bool has_autostart(char *const variables[]) {
    for (size_t i = 0; variables && variables[i]; i++)
        if (strncmp(variables[i], AUTOSTART, strlen(AUTOSTART)) == 0) return true;
    return false;
}

void xp_children_reset_in_child(void) {
    own_pid = getpid();
    has_child = false;
    has_warned = false;
}

__attribute__((constructor)) static void when_loaded(void) {
    is_autostarted = has_autostart(environ);
    xp_children_reset_in_child();
}

/* After a vfork the warning waits for the parent's end, since a record made now would give its thread the child's id.
 */
__attribute__((destructor)) void xp_warn_of_uncaptured_child(void) {
    if (!has_child || getpid() != own_pid || atomic_exchange(&has_warned, true)) return;
    char message[256];
    snprintf(message, sizeof message,
             "xplainer: %s is not captured, because it was started with an environment of its own. Pass the whole "
             "environment on, or run `xplainer capture` inside the launcher.",
             child_name);
    xp_source_warn(XP_SOURCE_USER, message);
}

void xp_note_child(char *const words[], char *const variables[]) {
    bool is_uncaptured = is_autostarted && words && words[0] && !has_autostart(variables);
    if (is_uncaptured && !atomic_exchange(&has_child, true)) {
        const char *slash = strrchr(words[0], '/');
        snprintf(child_name, sizeof child_name, "%s", slash ? slash + 1 : words[0]);
    }
    xp_warn_of_uncaptured_child();
}
