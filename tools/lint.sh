# shellcheck shell=bash
# The linters, type checkers and formatters.

# sources PATTERN...: the matching files that git tracks or would track, each ended by a NUL.
sources() {
    local file
    git ls-files -z --cached --others --exclude-standard -- "$@" | while read -rd '' file; do
        [[ ! -e $file ]] || printf '%s\0' "$file"
    done
}

# web SCRIPT: runs one of the page's npm scripts.
web() {
    local modules=plugin/web/node_modules
    [[ $modules/.package-lock.json -nt plugin/web/package-lock.json ]] ||
        with_node npm --prefix plugin/web ci --loglevel=error --no-audit --no-fund
    with_node npm --prefix plugin/web run --silent "$1"
}

lint() {
    local bin folder
    bin=$(python_env tools)/bin
    say "Linting Python, shell and TypeScript"
    "$bin/ruff" format --check --quiet
    "$bin/ruff" check --quiet
    "$bin/mypy" --no-error-summary
    sources dev .ci/run '*.sh' | xargs -0 "$bin/shellcheck"
    web check
    say "Linting C"
    sources '*.c' '*.h' | xargs -0 "$bin/clang-format" --dry-run --Werror
    # This build has the generated headers, and no flag that only GCC knows.
    folder=$(build sanitize)
    sources '*.c' | xargs -0 -n1 -P"$(nproc)" tools/tidy.sh "$bin/clang-tidy" "$folder"
}

format() {
    local bin
    bin=$(python_env tools)/bin
    "$bin/ruff" check --quiet --select I --fix
    "$bin/ruff" format --quiet
    sources '*.c' '*.h' | xargs -0 "$bin/clang-format" -i
    web format
}
