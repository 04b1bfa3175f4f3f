# shellcheck shell=sh disable=SC2034,SC2154,SC3067
# What the loader runs on the board. phost sends it without comments and indentation.
# Names begin with _ so that they don't replace a variable of the workload's environment.

# A phost that was killed may have left a job of job_side.sh behind.
[ -z "$_job" ] || _end_job

# _elf_has OFFSET BYTES: whether the board's programs have one of these bytes there.
_elf_has() {
    # shellcheck disable=SC2059
    case $(dd if=/proc/self/exe bs=1 skip="$1" count=1) in
    ["$(printf "$2")"]) ;;
    *) false ;;
    esac
}

# Bytes 4 and 5 of an ELF file are its class and byte order. On MIPS, bit 10 of its flags is
# NaN2008; the bits beside it that may be set are FP64 and O32.
_facts() {
    _order=little _at32=37 _at64=49 _nan2008=no _vfp=no _base64=no _gunzip=no
    _elf_has 5 '\2' && _order=big _at32=38 _at64=50
    _elf_has 4 '\2' && _at32=$_at64
    _elf_has "$_at32" '\4\6\24\26' && _nan2008=yes
    grep -q vfpv3 /proc/cpuinfo && _vfp=yes
    [ "$(echo QQ== | base64 -d)" = A ] && _base64=yes
    type gunzip >/dev/null && _gunzip=yes
    _answer "$(uname -m) $_order $_vfp $_base64 $_gunzip $_nan2008"
} 2>/dev/null

# _installed VERSION [LIBRARY]
_installed() {
    _agent=ptarget _base=$(command -v ptarget)
    [ -z "$2" ] || [ -f "${_base%/*}/$2" ] || [ -f "${_base%/*}/../lib/ptarget/$2" ] || set --
    if [ "$(ptarget --version)" = "ptarget $1" ]; then _answer yes; else _answer no; fi
} 2>/dev/null

# _enter FOLDER: our own folder in there, which no other user can have filled.
_enter() {
    _dir=$1/.ptarget-$(id -u) _agent=$_dir/ptarget _part=$_dir/part$$
    [ -d "$1" ] && [ -O "$_dir" ] && [ ! -L "$_dir" ]
}

# _place MD5 ROOM FOLDER...: finds the agent with that sum, or else a folder with room for it.
_place() {
    _sum=$1 _room=$2
    shift 2
    for _base; do
        _enter "$_base" && [ "$(md5sum <"$_agent")" = "$_sum  -" ] &&
            "$_agent" --version >/dev/null && _answer "found $_agent" && return
    done
    for _base; do
        _enter "$_base" || { [ -d "$_base" ] && mkdir -m 700 "$_dir"; } || continue
        printf "#%${_room}s" '' >"$_part" && chmod 700 "$_part" && "$_part" && : >"$_part" &&
            _answer "room $_agent" && return
        rm -f "$_part"
        rmdir "$_dir"
    done
    _part=
    _answer none
} 2>/dev/null

# _unpack FILTER: puts what arrived in the agent's place, if its sum is right.
_unpack() {
    [ -f "$_part" ] && "$1" <"$_part" >"$_part.x" && chmod 700 "$_part.x" && mv "$_part.x" "$_agent"
    rm -f "$_part" "$_part.x"
    if [ "$(md5sum <"$_agent")" != "$_sum  -" ]; then
        _answer damaged
    else
        "$_agent" --version >/dev/null
        _answer "status $?"
    fi
} 2>/dev/null

# _library NAME MD5 [FILTER]: whether that file lies beside the agent. With FILTER, what arrived is
# put there first.
_library() {
    [ -z "$3" ] || { "$3" <"$_part" >"$_part.x" && mv "$_part.x" "$_dir/$1"; }
    rm -f "$_part" "$_part.x"
    if [ "$(md5sum <"$_dir/$1")" = "$2  -" ]; then _answer yes; else _answer no; fi
} 2>/dev/null

# _attend COMMAND...: runs it to the agent's end. A killed agent leaves the terminal raw, and maybe
# a packet unfinished, which \366 ends.
_attend() {
    _modes=$(stty -g 2>/dev/null)
    trap - INT QUIT TSTP
    ("$@")
    _status=$?
    [ -z "$_modes" ] || stty "$_modes" 2>/dev/null
    [ $_status -lt 128 ] || printf '\366'
    printf '@phost!%s\n' $_status $_status $_status
    exit $_status
}

# Its process number goes three times, because the desk can't ask again.
_become_agent() {
    read -r _pid _rest </proc/self/stat
    _answer "$_pid" && _answer "$_pid" && _answer "$_pid"
    exec "$_agent" record -o stdio: "$@" 2>&1
}

# _record ARGUMENT...
_record() {
    _attend _become_agent "$@"
}
