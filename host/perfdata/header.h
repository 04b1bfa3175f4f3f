/* What a perf.data says of itself: in file mode by its header and sections, and in pipe mode by
 * records of the recorder's own. */
#pragma once

#include "host/base/file.h"
#include "host/perfdata/recording.h"
#include "shared/cursor.h"

struct file_layout {
    uint64_t data_offset, data_size; /* The size is UINT64_MAX if the recorder didn't finish. */
    bool unfinished;
    bool sections_cut, sections_damaged;
    struct cursor lean_stacks;
};

/* Reads all of a file-mode perf.data but its records. `recording->big_endian` must be set. */
bool header_read(struct recording *recording, const struct mapped_file *file,
                 struct file_layout *layout, struct error *error);
/* Takes in what a record of the recorder's own says, if anything. `in` is the whole record. */
bool header_read_record(struct recording *recording, struct cursor in, struct error *error);
