# shellcheck shell=bash
# The linters, type checkers and formatters.

# sources PATTERN...: the matching files that git tracks or would track, each ended by a NUL.
sources() {
    local file
    git ls-files -z --cached --others --exclude-standard -- "$@" | while read -rd '' file; do
        [[ ! -e $file ]] || printf '%s\0' "$file"
    done
}

# npm_script web|vscode SCRIPT [ARG...]: runs one of the page's or the extension's scripts.
npm_script() {
    local folder=plugin/$1
    [[ $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]] ||
        with_node npm --prefix "$folder" ci --loglevel=error --no-audit --no-fund
    with_node npm --prefix "$folder" run --silent "$2" -- "${@:3}"
}

lint() {
    local bin folder
    bin=$(python_env tools)/bin
    say "Linting Python, shell and TypeScript"
    "$bin/ruff" format --check --quiet
    "$bin/ruff" check --quiet
    "$bin/mypy" --no-error-summary
    sources dev .ci/run '*.sh' | xargs -0 "$bin/shellcheck"
    npm_script web check
    npm_script vscode check
    say "Linting C"
    sources '*.c' '*.h' | xargs -0 "$bin/clang-format" --dry-run --Werror
    # This build is clang's, and has the generated headers.
    folder=$(build sanitize)
    sources '*.c' | xargs -0 "$bin/python" tools/tidy.py "$bin/clang-tidy" "$folder" "${cache:?}/tidy"
}

format() {
    local bin
    bin=$(python_env tools)/bin
    "$bin/ruff" check --quiet --select I --fix
    "$bin/ruff" format --quiet
    sources '*.c' '*.h' | xargs -0 "$bin/clang-format" -i
    npm_script web format
    npm_script vscode format
}
