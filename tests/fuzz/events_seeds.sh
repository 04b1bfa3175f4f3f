#!/bin/sh
# events_seeds.sh FOLDER
count=0
for list in 'cycles:upp,cs,r1a8' '{cpu-clock,faults/period=7,no-inherit/k}:S' \
    'cpu/event=0x2c1,name=x,freq=9,config1=3/u' 'cpu/named,inherit=0/' 'LLC-store-misses' \
    'sched:sched_*:k'; do
    count=$((count + 1))
    printf '%s\0config:0-7,32-35\0event=0xcd,edge,extra=?\0%s' "$list" 0-3,6 >"$1/$count"
done
