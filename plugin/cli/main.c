#include "cli/commands.h"

#include "base/spelling.h"
#include "store/memory_budget.h"

#include <stdio.h>

const xp_command *const xp_commands[] = {&xp_view_command,    &xp_report_command,     &xp_query_command,
                                         &xp_diff_command,    &xp_export_command,     &xp_capture_command,
                                         &xp_measure_command, &xp_doctor_command,     &xp_mcp_command,
                                         &xp_ask_command,     &xp_completion_command, NULL};
static const xp_command *const private_commands[] = {&xp_serve_command, &xp_rpc_command, &xp_summarise_command,
                                                     &xp_schema_pages_command, NULL};

enum { EXIT_USAGE_OR_UNREADABLE = 2 };

static bool asks_for_help(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

static void print_help(FILE *file) {
    fputs("xplainer says why a training step is slow.\n\nUsage:\n", file);
    for (size_t i = 0; xp_commands[i]; i++)
        fprintf(file, "  xplainer %-11s%-15s%s\n", xp_commands[i]->name, xp_commands[i]->usage, xp_commands[i]->help);
    fputs("\nPATH is a trace file, a run's folder or a logdir. Each command has --help; --version prints the version.\n"
          "\nExamples:\n  xplainer capture --logdir logs -- python train.py\n  xplainer report logs\n"
          "  xplainer view logs\n",
          file);
}

typedef struct {
    char text[64];
} spelling;

/* The collector's options have underscores, and flags dashes. Either is taken. */
static spelling with_dashes(xp_text name) {
    spelling flag;
    snprintf(flag.text, sizeof flag.text, "%.*s", XP_TEXT_ARG(name));
    for (char *at = flag.text; (at = strchr(at, '_'));) *at = '-';
    return flag;
}

static void print_flag(xp_buffer *text, const xp_flag *flag) {
    enum { HELP_COLUMN = 22 };
    size_t start = text->size;
    xp_buffer_puts(text, "  ");
    if (flag->letter) xp_buffer_printf(text, "-%c, ", flag->letter);
    xp_buffer_printf(text, "--%s %s", with_dashes(xp_text_of(flag->name)).text, flag->value ? flag->value : "");
    if (text->size - start >= HELP_COLUMN) {
        xp_buffer_putc(text, '\n');
        start = text->size;
    }
    xp_buffer_printf(text, "%*s%s\n", (int)(start + HELP_COLUMN - text->size), "", flag->help);
}

static void print_command_help(const xp_command *command) {
    xp_buffer text = {0};
    bool has_flags = command->flags->name != NULL;
    xp_buffer_printf(&text, "%s.\n\nUsage: xplainer %s %s%s%s\n%s", command->help, command->name,
                     command->takes_command ? "[options] " : "", command->usage,
                     has_flags && !command->takes_command ? " [options]" : "", has_flags ? "\nOptions:\n" : "");
    for (const xp_flag *flag = command->flags; flag->name; flag++) print_flag(&text, flag);
    if (command->print_more_help) command->print_more_help(&text);
    printf("%s\nExamples:\n%s", xp_buffer_string(&text), command->examples);
    xp_buffer_free(&text);
}

/* Takes "--name value", "--name=value" and "-l value", leaving `*word` at the last one used. */
static bool read_flag(xp_arguments *arguments, char ***word, xp_error *err) {
    const xp_command *command = arguments->command;
    xp_text rest = xp_text_of(**word), given = xp_text_cut(&rest, '=');
    spelling typed = with_dashes(xp_text_from(given, strspn(given.data, "-"))), nearest = {""};
    for (const xp_flag *flag = command->flags; flag->name; flag++) {
        spelling name = with_dashes(xp_text_of(flag->name));
        if (!*nearest.text || xp_edit_distance(typed.text, name.text) < xp_edit_distance(typed.text, nearest.text))
            nearest = name;
        bool by_name = xp_text_starts(given, "--") && strcmp(typed.text, name.text) == 0;
        if (!by_name && !(given.size == 2 && given.data[1] == flag->letter)) continue;
        if (!flag->value) {
            arguments->values[flag - command->flags] = "";
            return !given.data[given.size] || xp_fail(err, XP_INVALID, "--%s takes no value", flag->name);
        }
        const char *value = given.data[given.size] ? given.data + given.size + 1 : *++*word;
        arguments->values[flag - command->flags] = value;
        return value || xp_fail(err, XP_INVALID, "--%s needs a value", flag->name);
    }
    return xp_fail(err, XP_INVALID, "%s has no option %.*s%s%s; see `xplainer %s --help`", command->name,
                   XP_TEXT_ARG(given), *nearest.text ? "; the nearest is --" : "", nearest.text, command->name);
}

/* SQL may begin with a "--" comment, but no flag's name has white space. */
static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] && strcspn(word, " \n") >= strcspn(word, "=");
}

static bool run_command(const xp_command *command, char **words, int *status, xp_error *err) {
    if (command->list_flags) command->list_flags();
    xp_arguments arguments = {.command = command, .exit_status = status};
    size_t count = 0;
    bool flags_ended = false;
    for (char **word = words; *word && !arguments.rest; word++) {
        if (command->takes_command && (flags_ended || !is_flag(*word))) {
            arguments.rest = word;
        } else if (flags_ended || !is_flag(*word)) {
            if (count < XP_MAX_OPERANDS) arguments.operands[count] = *word;
            count++;
        } else if (asks_for_help(*word)) {
            print_command_help(command);
            return true;
        } else if (!(flags_ended = strcmp(*word, "--") == 0) && !read_flag(&arguments, &word, err)) {
            return false;
        }
    }
    if (count < command->min_operands || count > command->max_operands)
        return xp_fail(err, XP_INVALID, "usage: xplainer %s %s [options]", command->name, command->usage);
    return command->run(&arguments, err);
}

static const char *nearest_command(const char *word) {
    const char *nearest = "help";
    for (size_t i = 0; xp_commands[i]; i++)
        if (xp_edit_distance(word, xp_commands[i]->name) < xp_edit_distance(word, nearest))
            nearest = xp_commands[i]->name;
    return nearest;
}

static bool dispatch(char **words, int *status, xp_error *err) {
    char *as_flag[] = {words[1], "--help", NULL};
    if (strcmp(*words, "help") == 0) words = as_flag + !words[1];
    for (size_t i = 0; xp_commands[i]; i++)
        if (strcmp(*words, xp_commands[i]->name) == 0) return run_command(xp_commands[i], words + 1, status, err);
    for (const xp_command *const *command = private_commands; *command; command++)
        if (strcmp(*words, (*command)->name) == 0) return run_command(*command, words + 1, status, err);
    if (asks_for_help(*words)) print_help(stdout);
    else if (strcmp(*words, "--version") == 0) puts("xplainer " XPLAINER_VERSION);
    else
        return xp_fail(err, XP_INVALID, "there is no command \"%s\"; the nearest is %s; see `xplainer --help`", *words,
                       nearest_command(*words));
    return true;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE_OR_UNREADABLE;
    }
    xp_allow_many_files();
    xp_error err;
    int status = 0;
    if (dispatch(argv + 1, &status, &err)) return status;
    xp_explain_shortage(&err);
    xp_print_message("%s", err.message);
    return EXIT_USAGE_OR_UNREADABLE;
}
