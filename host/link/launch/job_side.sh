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

# When process $_pid began. That identifies the agent even before its exec, which its name doesn't.
_read_birth() {
    _birth=
    # shellcheck disable=SC2086
    read -r _stat <"/proc/$_pid/stat" && set -- $_stat && _birth=${22}
} 2>/dev/null

# _start JOB ARGUMENT...: runs the agent in the background, unless this line has come before.
_start() {
    [ "$_job" != "$1" ] || { _answer && return; }
    _job=$1 _modes=$(stty -g 2>/dev/null)
    shift
    [ -z "$_modes" ] || stty -isig -echo
    # dash runs no EXIT trap when a signal kills it.
    trap _end_job EXIT
    trap exit HUP PIPE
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
    _read_birth
    _job_birth=$_birth
    _answer
} 3>&1

# _again NUMBER|NUMBER...
_again() {
    [ -z "$_log" ] || grep -hE "^.phost=$_job ($1) " "$_log.old" "$_log"
    _answer
} 2>/dev/null

# _signal NAME: by now the number may be another program's.
_signal() {
    [ "$_pid" ] && _read_birth && [ "$_birth" = "$_job_birth" ] && kill "-$1" "$_pid"
} 2>/dev/null

_end_job() {
    _signal HUP
    trap - EXIT HUP PIPE
    [ -z "$_modes" ] || stty "$_modes"
    [ -z "$_log" ] || { rm -f "$_log" "$_log.old" && rmdir "${_log%/*}"; }
    _job='' _log='' _pid='' _modes=''
} 2>/dev/null
