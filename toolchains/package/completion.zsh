#compdef phost ptarget
# It reads the programs' --help, so it follows the option tables.

local -a choices

if ((CURRENT == 2)); then
    choices=(${(f)"$($words[1] --help 2>/dev/null | sed -En 's/^  ([a-z][a-z-]*)  +/\1:/p')"})
    _describe command choices
elif [[ $PREFIX == -* ]] && ((${words[(i)--]} >= CURRENT)); then
    choices=(${(f)"$($words[1] $words[2] --help 2>/dev/null |
        sed -En 's/^ +(-., )?(--[^ []+)([ [][^ ]+)?  +/\2:/p')"})
    _describe option choices
elif ((CURRENT == 3)) && choices=($($words[1] $words[2] --help 2>/dev/null |
    sed -En '1 { y/|/ /; s/^Usage: [a-z]+ [a-z0-9-]+ ([a-z][a-z ]*) .*/\1/p }')) && (($#choices)); then
    _describe action choices
else
    _files
fi
