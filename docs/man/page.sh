#!/bin/bash
# page.sh NAME.SECTION.md RELEASE: print a man page. Its source is Markdown, with three more lines:
#   @manual FILE[#HEADING] [WORDS]   that part of docs/, from the paragraph that starts with WORDS
#   @header FILE                     a C header's declarations, with their comments
#   @commands                        the help of each command of $SRIG
set -euo pipefail
export LC_ALL=C
HERE=$(dirname "${BASH_SOURCE[0]}")
TOP=$HERE/../..

page=$(basename "$1" .md)

commands() {
    local help command
    help=$(ARGP_HELP_FMT=rmargin=1000,no-dup-args-note "$SRIG" "$@" --help)
    if [[ $help != "Usage: srig ${*:+$* }COMMAND "* ]]; then
        awk -v command="srig $*" -f "$HERE/help.awk" <<<"$help"
        return
    fi
    awk '/^  [a-z]/ { print $1 }' <<<"$help" | while read -r command; do commands "$@" "$command"; done
}

expand() {
    local line place words
    while IFS= read -r line; do
        read -r _ place words <<<"$line"
        case $line in
        @manual*) awk -v place="$place" -v words="$words" -f "$HERE/part.awk" "$HERE/../${place%#*}" ;;
        @header*) awk -f "$HERE/header.awk" "$TOP/$place" ;;
        @commands) commands ;;
        *) printf '%s\n' "$line" ;;
        esac
    done
}

name=${page%.*}
date=$(date -u -d "@${SOURCE_DATE_EPOCH:-$(date -r "$1" +%s)}" +%F)
expand <"$1" |
    awk -f "$HERE/tables.awk" |
    awk -v page="$page" -v docdir="$DOCDIR" -f "$HERE/links.awk" "$HERE"/*.md - |
    "$LOWDOWN" -s -tman --out-no-smarty --parse-no-super --parse-no-autolink -M "title=${name^^}" \
        -M "section=${page##*.}" -M "source=$2" -M "volume=${2% *}" -M "date=$date" |
    awk -f "$HERE/roff.awk"
