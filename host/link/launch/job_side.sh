# shellcheck shell=sh disable=SC2034,SC2154
# What the loader needs beside board_side.sh to run a job; see job.h.

# _open_log FOLDER...: a file for the job's lines, which the loader removes when it quits.
_open_log() {
    _chosen=$_agent
    for _base; do
        _enter "$_base" || { [ -d "$_base" ] && mkdir -m 700 "$_dir"; } || continue
        true >"$_part" && _log=$_part && break
    done
    _agent=$_chosen
    _answer
} 2>/dev/null

_show() {
    printf '@%s %s %.1000s %s %.1000s\n' "phost=$_job" "$_k" "$_line" "$_k" "$_line"
}

# The log keeps the last few thousand lines. This starts no program for a line, since that would
# show in the counts of the whole board.
_number() {
    _k=0
    while IFS= read -r _line; do
        [ -z "$_log" ] || _show >>"$_log"
        _show
        _k=$((_k + 1))
        [ -z "$_log" ] || [ $((_k % 2048)) != 0 ] || mv "$_log" "$_log.old"
    done
} 2>/dev/null

# _start JOB ARGUMENT...: runs the agent in the background, unless this line has come before.
_start() {
    [ "$_job" != "$1" ] || { _answer && return; }
    _job=$1 _modes=$(stty -g 2>/dev/null)
    shift
    [ -z "$_modes" ] || stty -isig -echo
    trap _end_job EXIT
    _pid=$(
        trap - TSTP
        exec 4>&1 >&3
        {
            "$_agent" "$@" </dev/null 2>&3 3>&- 4>&- &
            echo $! >&4
            exec 4>&-
            wait $!
            echo "$_job status $?"
        } | {
            exec 4>&-
            _number
        } &
    )
    _answer
} 3>&1

# _again NUMBER|NUMBER...
_again() {
    [ -z "$_log" ] || grep -hE "^.phost=$_job ($1) " "$_log.old" "$_log"
    _answer
} 2>/dev/null

# _signal NAME: by now the number may be another program's.
_signal() {
    read -r _name <"/proc/$_pid/comm" && [ "$_name" = ptarget ] && kill "-$1" "$_pid"
} 2>/dev/null

_end_job() {
    trap - EXIT
    _signal HUP
    [ -z "$_modes" ] || stty "$_modes"
    [ -z "$_log" ] || { rm -f "$_log" "$_log.old" && rmdir "${_log%/*}"; }
    _job='' _log='' _pid='' _modes=''
} 2>/dev/null
