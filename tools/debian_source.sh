#!/usr/bin/env bash
# usage: debian_source.sh PACKAGE FOLDER
# Unpacks the source that this Debian or Ubuntu release maintains as FOLDER. Needs no root and changes nothing else.
set -euo pipefail
work=$2.work
rm -rf "$work"
mkdir -p "$work/lists/partial" "$work/sources"
trap 'rm -rf "$work"' EXIT
# shellcheck disable=SC2016 # apt expands these
apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
    grep -E '/(debian|debian-security|ubuntu)/? \S+ (main|universe)$' | sort -u >"$work/sources/debian.list"
apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
cd "$work"
"${apt[@]}" update
"${apt[@]}" source "$1" >/dev/null
mv "$1"-*/ "$2"
