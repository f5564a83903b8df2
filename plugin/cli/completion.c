/* Scripts for the shells, made from the table of commands. */
#include "cli/commands.h"
#include "query/query.h"

static void print_flags(const xp_command *command, const char *before) {
    if (command->list_flags) command->list_flags();
    for (const xp_flag *flag = command->flags; flag->name; flag++) {
        fputs(before, stdout);
        for (const char *at = flag->name; *at; at++) putchar(*at == '_' ? '-' : *at);
    }
    printf("%shelp", before);
}

static void print_commands(void) {
    for (const xp_command *const *command = xp_commands; *command; command++) printf(" %s", (*command)->name);
}

static void print_tables(void) {
    for (size_t i = 0; xp_table_at(i); i++) printf(" %s", xp_table_at(i)->name);
}

/* With no match, the shell offers files. */
static void print_bash(void) {
    puts("_xplainer() {\n    local word=${COMP_WORDS[COMP_CWORD]} words=");
    fputs("    case $COMP_CWORD,${COMP_WORDS[1]},$word in\n    1,*) words='--help --version", stdout);
    print_commands();
    for (const xp_command *const *command = xp_commands; *command; command++) {
        printf("' ;;\n    *,%s,-*) words='", (*command)->name);
        print_flags(*command, " --");
    }
    fputs("' ;;\n    2,completion,*) words='bash fish zsh' ;;\n    3,report,*) words='", stdout);
    print_tables();
    puts("' ;;\n    esac\n    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
         "complete -o default -F _xplainer xplainer");
}

static void print_fish(void) {
    fputs("complete -c xplainer -n __fish_use_subcommand -f -a '", stdout);
    print_commands();
    puts("'");
    for (const xp_command *const *command = xp_commands; *command; command++) {
        printf("complete -c xplainer -n '__fish_seen_subcommand_from %s'", (*command)->name);
        print_flags(*command, " -l ");
        putchar('\n');
    }
    fputs(
        "complete -c xplainer -n '__fish_seen_subcommand_from report; and test (count (commandline -opc)) = 3' -f -a '",
        stdout);
    print_tables();
    puts("'");
}

static bool run_completion(const xp_arguments *arguments, xp_error *err) {
    const char *shell = arguments->operands[0];
    if (strcmp(shell, "fish") == 0) return print_fish(), true;
    if (strcmp(shell, "zsh") == 0) puts("autoload -U +X bashcompinit && bashcompinit");
    else if (strcmp(shell, "bash") != 0) return xp_fail(err, XP_INVALID, "SHELL should be bash, zsh or fish");
    print_bash();
    return true;
}

const xp_command xp_completion_command = {
    .name = "completion",
    .usage = "SHELL",
    .help = "Print the script that lets bash, zsh or fish complete these commands",
    .examples = "  eval \"$(xplainer completion bash)\"    # in ~/.bashrc; for zsh, after compinit\n"
                "  xplainer completion fish | source\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const xp_flag[]){{0}},
    .run = run_completion,
};
