#!/usr/bin/env bats
# shellcheck disable=SC2154
# The man pages against the code, and srig's completion.
load ../cluster/expect

TOP=$(realpath "$BATS_TEST_DIRNAME/../..")
MAN=$BATS_FILE_TMPDIR/man
PATH=$TOP/build/obj:$PATH

setup_file() {
    local page
    make -s -C "$TOP/build/obj" install-man mandir="$MAN"
    for page in "$MAN"/*/*; do
        LC_ALL=C.UTF-8 MANWIDTH=80 man --warnings --local-file "$page" >"$MAN/${page##*/}.txt" 2>>"$MAN/warnings"
    done
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# in_code PATTERN FILE...: what the pattern matches, after its \K.
in_code() {
    (cd "$TOP" && grep -rhoP "$@" | sort -u)
}

# page_has PAGE LEAST FORM: each word on stdin, of which there are at least so many, stands in it as FORM's %s.
page_has() {
    local words word
    mapfile -t words
    ((${#words[@]} >= $2)) || { echo "the code seems to have only: ${words[*]}" && return 1; }
    for word in "${words[@]}"; do
        grep -Eq -- "${3//%s/$word}" "$MAN/$1.txt" || { echo "$1 lacks $word" && return 1; }
    done
}

# completes LINE WORD...: a tab at the end of the line offers just those.
completes() {
    local COMP_LINE=$1 COMP_POINT=${#1} COMPREPLY offered
    # shellcheck source=etc/srig.bash
    source "$TOP/etc/srig.bash"
    _srig srig "${1##*[ =:]}" || return
    offered=$(printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort -u | xargs)
    [[ $offered == "${*:2}" ]] || { echo "'$1' offers: $offered" && return 1; }
}

@test "every page renders without warnings, is known to whatis, and has no Markdown left" {
    local sources=("$TOP"/docs/man/*.md) pages=("$MAN"/man?/*)
    ((${#pages[@]} == ${#sources[@]}))
    diff /dev/null "$MAN/warnings"
    mandoc -T lint -W warning "${pages[@]}"
    lexgrog "${pages[@]}"
    run grep -E '`|\]\(|\*\*[a-z]+\*\*|^ *\| |^ *: |@[a-zA-Z]+@|@(manual|header|commands)' "$MAN"/*.txt
    expect 1
}

@test "srig(1) has every command and option" {
    in_code '\{"\K[a-z]+(?=", (srig|fabric|impi)_\w+, ")' cli | page_has srig.1 16 '^   srig( [a-z]+)? %s '
    in_code "\\{\"\\K[a-z-]+(?=\", ('.'|[A-Z_]+( \\+ \\d)?), (nullptr|\"[A-Z=]+\"), )" cli |
        page_has srig.1 25 '^ {7}(-[^ ]+, )*--%s\b'
}

@test "slurm-rigging(7) has every option of srun, with its variable and keys" {
    in_code '\{"\K[a-z-]+(?=", "SLURM_)' spank/options.c | page_has slurm-rigging.7 7 '--%s\b'
    in_code '"\KSLURM_RIGGING_\w+' spank/options.c | page_has slurm-rigging.7 7 '\b%s\b'
    in_code '\] = \{"\K[a-z-]+' common/limits.c | page_has slurm-rigging.7 11 '(^ {7}|, )%s(=|,|$)'
    in_code '\{"\K[a-z-]+(?=", parse_)' mpi/impi/terms.c | page_has slurm-rigging.7 12 '(^ {7}|, )%s='
}

@test "the pages of section 5 have every setting" {
    in_code '\{"\K[a-z-]+(?=", parse_)' spank/settings.c | page_has rigging.conf.5 10 '^ {7}%s='
    in_code '\{"\K[a-z-]+(?=", parse_)' fabric/sweep/config.c |
        page_has rigging-fabric.conf.5 21 '^ {7}([a-z-]+, )?%s\b'
}

@test "the pages of section 3 have every call that the libraries export" {
    nm --dynamic --defined-only --just-symbols "$TOP/build/obj/.libs/libpmgr_collective.so" |
        page_has pmgr_collective.3 30 '\b%s[(;]'
    nm --dynamic --defined-only --just-symbols "$TOP/build/obj/.libs/librigging_impi.so" |
        page_has rigging_impi.3 20 '\b%s\('
    in_code '#define \KIMPI_\w+' mpi/impi/layer/rigging_mpi.h | page_has rigging_mpi.3 4 '\b%s\b'
}

@test "a page is not made if the manual has lost one of its parts" {
    echo '@manual contain.md#no-such-heading' >lost.7.md
    LOWDOWN=lowdown DOCDIR=/doc run "$TOP/docs/man/page.sh" lost.7.md 'slurm-rigging 0'
    expect 1 'the manual has no contain.md#no-such-heading'
}

@test "completion knows the commands, their options and their values" {
    completes 'srig s' spawn stat suspend
    completes 'srig fabric s' show sweep
    completes 'srig impi ' server
    completes 'srig nonsense '
    completes 'srig kill --' --exit-code= --help --json --signal= --usage
    completes 'srig fabric show --d' --dot
    completes 'srig kill --signal=US' USR1 USR2
    completes 'srig kill -s TE' TERM
    completes 'srig limit 7.0:1 mem=1G,proc-' 1G,proc-cpu-time= 1G,proc-mem=
    # shellcheck disable=SC2046
    completes 'srig limit 7 ' $(in_code '\] = \{"\K[a-z-]+' common/limits.c | sed 's/$/=/' | LC_ALL=C sort)
}

@test "completion knows files" {
    mkdir plans
    touch plan.csv 'plan b.csv'
    completes 'srig fabric verify --json pl' 'plan b.csv' plan.csv plans
    completes 'srig fabric sweep --config=plan.' plan.csv
    completes 'srig spawn --wdir pl' plans
    completes 'srig spawn -n 2 ./a plan.' plan.csv
    completes 'srig spawn -n 2 ./a : -n 1 lexgro' lexgrog
}

@test "completion asks squeue for jobs and steps" {
    printf '%s\n' '#!/bin/bash' \
        'case $* in *--steps*--jobs=12\ *) printf "%s\n" 12.0 12.1 12.batch ;; *) printf "%s\n" 12 13_4 20 ;; esac' >squeue
    chmod +x squeue
    PATH=$PWD:$PATH
    completes 'srig ps 1' 12 13_4
    completes 'srig wait --timeout 5s 12.' 12.0 12.1
    completes 'srig fabric show --job=2' 20
    completes 'srig ps 12.0:'
}
