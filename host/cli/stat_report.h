/* phost stat report: the counts in a file of `stat record`, ours or perf's. */
#pragma once

/* `argv` starts at "report". Returns the status to exit with. */
int stat_report_run(char **argv);
