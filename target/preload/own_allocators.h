/* Finds allocators whose calls never come to the library, by the dynamic symbols. */
#pragma once

#pragma GCC visibility push(hidden)

/* Tells the agent of them. It may change errno. */
void own_allocators_report(void);

#pragma GCC visibility pop
