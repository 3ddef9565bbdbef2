# shellcheck shell=bash
# Completion for srig. Its commands, their options and what those take are read from its --help.

_srig_slurm() {
    timeout 2 "$@" --noheader 2>/dev/null
}

_srig_jobs() {
    local mine=(--me)
    ((EUID != 0)) || mine=()
    _srig_slurm squeue "${mine[@]}" --states=running,suspended --format=%i
}

# A job, or after its dot one of its steps.
_srig_targets() {
    if [[ $1 == *.* ]]; then
        _srig_slurm squeue --steps --jobs="${1%%.*}" --format=%i | grep -E '\.[0-9]+$'
    else
        _srig_jobs
    fi
}

# _srig_values PLACEHOLDER WORD: what may stand where the help has that placeholder.
_srig_values() {
    case $1 in
    FILE | PLAN) compgen -f -- "$2" ;;
    DIRECTORY | PATH) compgen -d -- "$2" ;;
    PROGRAM) if [[ $2 == */* ]]; then compgen -f -- "$2"; else compgen -c -- "$2"; fi ;;
    JOB) _srig_jobs ;;
    JOB*) _srig_targets "$2" ;;
    LIST) _srig_slurm sinfo --Node --format=%N ;;
    POLICY) printf '%s\n' none link port ;;
    SIGNAL) compgen -A signal | sed -n 's/^SIG\([A-Z0-9]*\)$/\1/p' ;;
    LIMITS) printf '%s=\n' {,warn-}{mem,procs,cpu-time,wall-time} proc-{mem,cpu-time} on-fail ;;
    esac
}

# _srig_takes OPTION HELP: the placeholder of that option's value, if it has one.
_srig_takes() {
    local form="[[:space:]]$1(, --[a-z-]+)?=([A-Z]+)"
    [[ $1 =~ ^-[a-zA-Z-]+$ && $2 =~ $form ]] && echo "${BASH_REMATCH[2]}"
}

# _srig_argument HELP WORD...: the placeholder of the argument that comes after those words.
_srig_argument() {
    local help=$1 usage=${1%%$'\n'*} count=0 forms
    read -ra forms <<<"${usage#*\[OPTION...\]}"
    while shift && (($# > 0)); do
        case $1 in
        :) count=0 ;;
        -*) ! _srig_takes "$1" "$help" >/dev/null || shift ;;
        *) count=$((count + 1)) ;;
        esac
    done
    if [[ ${forms[0]:-} == PROGRAM ]] && ((count > 0)); then
        echo FILE
    else
        echo "${forms[count]:-}" | tr -d '[]'
    fi
}

_srig() {
    local words word help form kept='' candidate command=("${1/#\~\//$HOME/}") line=${COMP_LINE:0:COMP_POINT}
    local -x ARGP_HELP_FMT=rmargin=1000
    COMPREPLY=()
    # Readline's own words are also split at = and :, and it replaces only the last of them, $2.
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=('')
    word=${words[-1]}
    words=("${words[@]:1:${#words[@]}-2}")
    while help=$("${command[@]}" --help 2>/dev/null) || return 0; do
        [[ $help == *' COMMAND [OPTION'* && ${#words[@]} -gt 0 ]] || break
        command+=("${words[0]}")
        words=("${words[@]:1}")
    done

    if [[ $help == *' COMMAND [OPTION'* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(awk '/^  [a-z]/ { print $1 }' <<<"$help")" -- "$word")
        [[ $word != -* ]] || mapfile -t COMPREPLY < <(compgen -W '--help --version' -- "$word")
        return
    fi
    if [[ $word == --*=* ]]; then
        form=$(_srig_takes "${word%%=*}" "$help")
        word=${word#*=}
    elif [[ $word == -* ]]; then
        form=OPTION
    elif ((${#words[@]} == 0)) || ! form=$(_srig_takes "${words[-1]}" "$help"); then
        form=$(_srig_argument "$help" "${words[@]}")
    fi
    if [[ $form =~ ^(LIMITS|LIST)$ && $word == *,* ]]; then kept=${word%,*},; fi

    while IFS= read -r candidate; do
        candidate=$kept$candidate
        [[ $candidate != "$word"* ]] || COMPREPLY+=("${candidate:${#word}-${#2}}")
    done < <(
        [[ $form != OPTION ]] || grep -Eo '^ +(-[^ ]+, )*--[a-z-]+=?' <<<"$help" | grep -Eo -- '--[a-z-]+=?'
        _srig_values "$form" "$word"
    )
    [[ ! $form =~ ^(FILE|PLAN|DIRECTORY|PATH|PROGRAM)$ ]] || compopt -o filenames 2>/dev/null
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}

complete -F _srig srig
