# shellcheck shell=bash
# What the scripts of this folder share: the CPU descriptions and the cache.
# A script prints its result, a path, on standard output, and all else on standard error.

set -euo pipefail
shopt -s inherit_errexit

TOOLCHAINS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
CACHE=$(realpath -m "${PTARGET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ptarget}")

# The builds in the cache are shared, so a caller's make variables must not reach them.
unset MAKEFLAGS MFLAGS MAKELEVEL ARCH CROSS_COMPILE CC CFLAGS CPPFLAGS LDFLAGS DESTDIR VERSION

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# need PROGRAM PACKAGE
need() {
    command -v "$1" >/dev/null || die "$1 is missing; install it (Debian's package: $2)"
}

# Sets the variables of cpus/$1.sh, and CROSS, the prefix of that CPU's tools.
cpu_load() {
    [[ -f $TOOLCHAINS/cpus/$1.sh ]] ||
        die "unknown CPU '$1'; choose from $(basename -s .sh "$TOOLCHAINS"/cpus/*.sh | xargs)"
    # shellcheck disable=SC2034
    CPU_FLAGS=() OWN_RUNTIME='' MUSL_AS_FLAGS='' KERNEL_ARCH='' KERNEL_PACKAGE='' FIRMWARE='' QEMU=()
    # shellcheck disable=SC2034
    LIBRARY_FLAGS=()
    # shellcheck source=toolchains/cpus/armv7.sh
    . "$TOOLCHAINS/cpus/$1.sh"
    CROSS=$TRIPLET-
    if [[ $1 == "$(uname -m)" ]]; then
        CROSS=
    fi
}

cpu_need_compiler() {
    need "${CROSS}gcc" "gcc${CROSS:+-${TRIPLET//_/-}}"
}

# cache_entry NAME BUILDER [ARGUMENT...] <INPUTS
# Prints the folder that BUILDER filled for these inputs, and runs BUILDER in it if none did.
# An entry counts only once it has its stamp, so an interrupted build starts afresh.
cache_entry() {
    local entry
    entry=$CACHE/$1-$(sha256sum | cut -c1-12)
    shift
    if [[ ! -e $entry.done ]]; then
        mkdir -p "$CACHE"
        (
            flock 9
            [[ -e $entry.done ]] || cache_fill "$entry" "$@"
        ) 9>"$entry.lock" </dev/null >&2
    fi
    echo "$entry"
}

cache_fill() {
    local entry=$1
    shift
    echo "Preparing $entry"
    rm -rf "$entry"
    mkdir "$entry"
    # Not as `if builder`, because bash ignores `set -e` in a command whose status is tested.
    set +e
    (
        set -e
        cd "$entry"
        "$@"
    ) >"$entry.log" 2>&1
    local status=$?
    set -e
    if ((status != 0)); then
        tail -n 15 "$entry.log"
        die "could not prepare ${entry##*/}; the whole log is $entry.log"
    fi
    touch "$entry.done"
}
