# shellcheck shell=sh disable=SC2034,SC2154
# What the loader needs beside board_side.sh to rejoin a recording; see rejoin.h.

# The name can't be read if the process has gone, and its program if it is a zombie.
_is_agent() {
    read -r _name <"/proc/$1/comm" && [ "$_name" = ptarget ] && [ -e "/proc/$1/exe" ]
} 2>/dev/null

# The agent opens this shell's standard output, which must stay the terminal all the while.
_lend_terminal() {
    _answer yes && _answer yes && _answer yes
    kill -URG "$1"
    while _is_agent "$1"; do
        sleep 1 || break
    done
}

# _rejoin PID
_rejoin() {
    if _is_agent "$1"; then _attend _lend_terminal "$1"; else _answer no; fi
}
