#!/bin/sh
# A kallsyms and a perf map.
set -eu

printf '%s\r\n' 'c0008000 T _text' 'c0100000 T _stext' 'c0100000 t __do_softirq' \
    'c0100200 W schedule' 'c0100300 T _etext' 'c0200000 D jiffies' '00000000 A percpu' \
    'bf000040 t hot_loop	[snd_pcm]' 'bf000000 t setup	[snd_pcm]' >"$1/kallsyms"
printf '%s\n' '76000000 20 LazyCompile:*first app.js:1' '0x76000010 0x40 _ZN6shapes3BoxIjE4drawEPKci' \
    '76000100 8 _RNvNtCs1234_7mycrate6parser5parse' \
    '76000100 4 _ZN3app4work17h0123456789abcdefE@@V1' >"$1/map"
