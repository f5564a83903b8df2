#include "cli/command.h"

#include <stdio.h>
#include <sys/resource.h>

static const xp_command *const commands[] = {&xp_view_command, &xp_report_command, &xp_query_command,
                                             &xp_export_command, &xp_doctor_command};

enum { EXIT_USAGE_OR_UNREADABLE = 2 };

static bool asks_for_help(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

static void print_help(FILE *file) {
    fputs("xplainer says why a training step is slow.\n\nUsage:\n", file);
    for (size_t i = 0; i < XP_COUNT(commands); i++)
        fprintf(file, "  xplainer %-7s%-14s%s\n", commands[i]->name, commands[i]->usage, commands[i]->help);
    fputs("\nPATH is a trace file, a run's folder or a logdir. Each command has --help.\n", file);
}

static void print_command_help(const xp_command *command) {
    xp_buffer text = {0};
    xp_buffer_printf(&text, "%s.\n\nUsage: xplainer %s %s%s", command->help, command->name, command->usage,
                     command->flags->name ? " [options]\n\nOptions:\n" : "\n");
    for (const xp_flag *flag = command->flags; flag->name; flag++) {
        size_t start = text.size;
        xp_buffer_puts(&text, "  ");
        if (flag->letter) xp_buffer_printf(&text, "-%c, ", flag->letter);
        xp_buffer_printf(&text, "--%s %s", flag->name, flag->value);
        xp_buffer_printf(&text, "%*s%s\n", (int)(start + 22 - text.size), "", flag->help);
    }
    if (command->print_more_help) command->print_more_help(&text);
    printf("%s\nExamples:\n%s", xp_buffer_string(&text), command->examples);
    xp_buffer_free(&text);
}

/* Takes "--name value", "--name=value" and "-l value", leaving `*word` at the last one used. */
static bool read_flag(xp_arguments *arguments, char ***word, xp_error *err) {
    const xp_command *command = arguments->command;
    xp_text rest = xp_text_of(**word), given = xp_text_cut(&rest, '=');
    for (const xp_flag *flag = command->flags; flag->name; flag++) {
        bool by_name = xp_text_starts(given, "--") && xp_text_is(xp_text_from(given, 2), flag->name);
        if (!by_name && !(given.size == 2 && given.data[1] == flag->letter)) continue;
        const char *value = given.data[given.size] ? given.data + given.size + 1 : *++*word;
        arguments->values[flag - command->flags] = value;
        return value || xp_fail(err, XP_INVALID, "--%s needs a value", flag->name);
    }
    return xp_fail(err, XP_INVALID, "%s has no option %.*s; see `xplainer %s --help`", command->name,
                   XP_TEXT_ARG(given), command->name);
}

/* SQL may begin with a "--" comment, but no flag's name has white space. */
static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] && strcspn(word, " \n") >= strcspn(word, "=");
}

static bool run_command(const xp_command *command, char **words, xp_error *err) {
    xp_arguments arguments = {.command = command};
    size_t count = 0;
    bool flags_ended = false;
    for (char **word = words; *word; word++) {
        if (flags_ended || !is_flag(*word)) {
            if (count < command->most_operands) arguments.operands[count] = *word;
            count++;
        } else if (asks_for_help(*word)) {
            print_command_help(command);
            return true;
        } else if (!(flags_ended = strcmp(*word, "--") == 0) && !read_flag(&arguments, &word, err)) {
            return false;
        }
    }
    if (count < command->least_operands || count > command->most_operands)
        return xp_fail(err, XP_INVALID, "usage: xplainer %s %s [options]", command->name, command->usage);
    return command->run(&arguments, err);
}

static bool dispatch(char **words, xp_error *err) {
    for (size_t i = 0; i < XP_COUNT(commands); i++)
        if (strcmp(*words, commands[i]->name) == 0) return run_command(commands[i], words + 1, err);
    if (strcmp(*words, "serve") == 0) return xp_serve(words + 1, err);
    if (asks_for_help(*words)) print_help(stdout);
    else if (strcmp(*words, "--version") == 0) puts("xplainer " XPLAINER_VERSION);
    else return xp_fail(err, XP_INVALID, "there is no command \"%s\"; see `xplainer --help`", *words);
    return true;
}

/* A loaded run keeps each of its files open, and a job may have thousands of hosts. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE_OR_UNREADABLE;
    }
    allow_many_files();
    xp_error err;
    if (dispatch(argv + 1, &err)) return 0;
    xp_say("%s", err.message);
    return EXIT_USAGE_OR_UNREADABLE;
}
