# shellcheck shell=bash
# Completion for phost and ptarget. It reads their --help, so it follows the option tables.

_phost() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=''
    if ((COMP_CWORD == 1)); then
        choices="$("$1" --help 2>/dev/null | sed -En 's/^  ([a-z][a-z-]*)  .*/\1/p') --help --version"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        choices=
    elif [[ $word == -* ]]; then
        choices="$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -En 's/^ +(-., )?(--[^ []+).*/\2/p') --help"
    elif [[ $before == --call-graph && ${COMP_WORDS[1]} == record ]]; then
        choices='fp dwarf lean'
    elif ((COMP_CWORD == 2)); then
        choices=$("$1" "$before" --help 2>/dev/null |
            sed -En '1 { y/|/ /; s/^Usage: [a-z]+ [a-z0-9-]+ ([a-z][a-z ]*) .*/\1/p }')
    elif [[ $before == --sampler ]]; then
        choices='auto perf ptrace'
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _phost phost ptarget
