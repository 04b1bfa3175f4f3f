/* unwind-probe: each command prints its findings, one to a line, with a word that says which kind.
 */
#pragma once

/* Compares, at every instruction that FULL has CFI for, that rule with the one found in BARE. */
int probe_rules(const char *full, const char *bare);
/* Prints each user stack of a recording, and how its lean form unwinds if it is a full copy. */
int probe_stacks(const char *recording, const char *symfs);
/* Prints the extent of each CFI entry that an address in a file's .text finds. */
int probe_cfi(const char *path, const char *symfs);
/* Prints the stacks of a recording of full copies that frame rules would change, and totals. The
 * rules are made from the files under `rules_symfs`. */
int probe_replay(const char *recording, const char *symfs, const char *rules_symfs);
/* Prints how many words a recording's lean stacks have, and how many frames those unwind to. */
int probe_words(const char *recording, const char *symfs);
