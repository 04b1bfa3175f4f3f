#include "tests/unwind/probe.h"

#include <stdio.h>
#include <string.h>

int main(int count, char **words)
{
    if (count == 4 && strcmp(words[1], "rules") == 0)
        return probe_rules(words[2], words[3]);
    if (count == 4 && strcmp(words[1], "stacks") == 0)
        return probe_stacks(words[2], words[3]);
    if (count == 4 && strcmp(words[1], "cfi") == 0)
        return probe_cfi(words[2], words[3]);
    if (count == 5 && strcmp(words[1], "replay") == 0)
        return probe_replay(words[2], words[3], words[4]);
    if (count == 4 && strcmp(words[1], "words") == 0)
        return probe_words(words[2], words[3]);
    fputs("usage: unwind-probe rules FULL BARE | stacks|words RECORDING SYMFS | cfi PATH SYMFS | "
          "replay RECORDING SYMFS RULES_SYMFS\n",
          stderr);
    return 2;
}
