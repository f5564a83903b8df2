#!/usr/bin/env bash
# usage: tidy.sh CLANG_TIDY BUILD FILE
# Runs clang-tidy, unless the file has passed since the build last compiled it, which any change to its headers causes.
set -euo pipefail
tidy=$1 folder=$2 file=$3

object=$folder/$(ninja -C "$folder" -t query "$PWD/$file" 2>/dev/null | awk '/\.o$/ && !seen++ { print $1 }' || true)
passed=$object.tidy
[[ -f $object && $passed -nt $object && $passed -nt .clang-tidy && $passed -nt $tidy ]] && exit
"$tidy" --quiet -p "$folder" "$file" 2> >(sed '/ generated\.$/d' >&2)
[[ ! -f $object ]] || touch "$passed"
