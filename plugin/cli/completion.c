/* Scripts for the shells, made from the table of commands. */
#include "cli/commands.h"
#include "query/query.h"

#include <stdio.h>

static void print_replacing(const char *text, char from, char to) {
    for (; *text; text++) putchar(*text == from ? to : *text);
}

static const xp_flag *flags_of(const xp_command *command) {
    if (command->list_flags) command->list_flags();
    return command->flags;
}

static bool has_choices(const xp_flag *flag) { return flag->value && strchr(flag->value, '|'); }

/* Adds those that take no value to a pattern's alternatives. */
static void print_switches(const char *before) {
    for (const xp_command *const *command = xp_commands; *command; command++)
        for (const xp_flag *flag = flags_of(*command); flag->name; flag++)
            if (!flag->value) {
                printf("|%s--", before);
                print_replacing(flag->name, '_', '-');
            }
}

static void print_tables(void) {
    for (size_t i = 0; xp_table_at(i); i++) printf(" %s", xp_table_at(i)->name);
}

static void print_bash_cases(const xp_command *command) {
    for (const xp_flag *flag = flags_of(command); flag->name; flag++) {
        if (!has_choices(flag)) continue;
        printf("    %s,--", command->name);
        print_replacing(flag->name, '_', '-');
        fputs(",*) words='", stdout);
        print_replacing(flag->value, '|', ' ');
        puts("' ;;");
    }
    printf("    %s,[0-9]*,-*) words='--help", command->name);
    for (const xp_flag *flag = command->flags; flag->name; flag++) {
        fputs(" --", stdout);
        print_replacing(flag->name, '_', '-');
    }
    puts("' ;;");
}

/* `place` is the flag whose value is being typed, or else the number of operands so far.
 * With no match, the shell offers files. */
static void print_bash(void) {
    fputs("_xplainer() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} words= flag= count=0 i\n"
          "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
          "        case $flag,${COMP_WORDS[i]} in\n"
          "        ,-*=*|*,=",
          stdout);
    print_switches(",");
    fputs(") ;;\n"
          "        ,-*) flag=${COMP_WORDS[i]} ;;\n"
          "        ,*) count=$((count + 1)) ;;\n"
          "        *) flag= ;;\n"
          "        esac\n"
          "    done\n"
          "    [ \"$word\" != = ] || word=\n"
          "    local place=${flag:-$count}\n"
          "    [ \"$COMP_CWORD\" != 1 ] || place=command\n"
          "    case ${COMP_WORDS[1]},$place,$word in\n"
          "    *,command,*) words='--help --version",
          stdout);
    for (const xp_command *const *command = xp_commands; *command; command++) printf(" %s", (*command)->name);
    puts("' ;;");
    for (const xp_command *const *command = xp_commands; *command; command++) print_bash_cases(*command);
    fputs("    completion,0,*) words='bash fish zsh' ;;\n    report,1,*) words='", stdout);
    print_tables();
    puts("' ;;\n    esac\n    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
         "complete -o default -F _xplainer xplainer");
}

/* Ends the line. */
static void print_fish_help(const char *help) {
    fputs(" -d '", stdout);
    for (; *help; help++) printf(*help == '\'' || *help == '\\' ? "\\%c" : "%c", *help);
    puts("'");
}

static void print_fish_flag(const xp_command *command, const xp_flag *flag) {
    printf("complete -c xplainer -n '__xplainer_at %s'%s -l ", command->name, flag->value ? " -r" : "");
    print_replacing(flag->name, '_', '-');
    if (flag->letter) printf(" -s %c", flag->letter);
    if (has_choices(flag)) {
        fputs(" -f -a '", stdout);
        print_replacing(flag->value, '|', ' ');
        putchar('\'');
    }
    print_fish_help(flag->help);
}

static void print_fish(void) {
    fputs("# Whether this is the command, and (if given) so many operands have been typed.\n"
          "function __xplainer_at --argument-names command count\n"
          "    set -l words (commandline -opc)\n"
          "    set -l flags (string match -- '-*' $words)\n"
          "    set -l values (string match -rv -- '=",
          stdout);
    print_switches("^");
    puts("' $flags)\n"
         "    test \"$words[2]\" = $command; or return\n"
         "    test -z \"$count\"; or test (count $words) = (math 2 + $count + (count $flags $values))\n"
         "end\n"
         "complete -c xplainer -l help\n"
         "complete -c xplainer -n __fish_use_subcommand -l version");
    for (const xp_command *const *command = xp_commands; *command; command++) {
        printf("complete -c xplainer -n __fish_use_subcommand -f -a %s", (*command)->name);
        print_fish_help((*command)->help);
        for (const xp_flag *flag = flags_of(*command); flag->name; flag++) print_fish_flag(*command, flag);
    }
    puts("complete -c xplainer -n '__xplainer_at completion 0' -f -a 'bash fish zsh'");
    for (size_t i = 0; xp_table_at(i); i++) {
        printf("complete -c xplainer -n '__xplainer_at report 1' -f -a %s", xp_table_at(i)->name);
        print_fish_help(xp_table_at(i)->help);
    }
}

static bool run_completion(const xp_arguments *arguments, xp_error *err) {
    const char *shell = arguments->operands[0];
    if (strcmp(shell, "fish") == 0) {
        print_fish();
        return true;
    }
    if (strcmp(shell, "zsh") == 0)
        puts("(( $+functions[compdef] )) || { autoload -U compinit && compinit -i }\n"
             "autoload -U +X bashcompinit && bashcompinit");
    else if (strcmp(shell, "bash") != 0) return xp_fail(err, XP_INVALID, "SHELL should be bash, zsh or fish");
    print_bash();
    return true;
}

const xp_command xp_completion_command = {
    .name = "completion",
    .usage = "SHELL",
    .help = "Print the script that lets bash, zsh or fish complete these commands",
    .examples = "  eval \"$(xplainer completion bash)\"    # in ~/.bashrc\n"
                "  eval \"$(xplainer completion zsh)\"     # in ~/.zshrc\n"
                "  xplainer completion fish | source     # in ~/.config/fish/config.fish\n",
    .min_operands = 1,
    .max_operands = 1,
    .flags = (const xp_flag[]){{0}},
    .run = run_completion,
};
