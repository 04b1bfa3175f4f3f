#include "host/view/export/timeline.h"

void export_timeline_init(struct export_timeline *timeline, const struct profile *profile)
{
    path_table_init(&timeline->table, FUNCTIONS_BY_SYMBOL);
    timeline->paths = paths_of_profile(&timeline->table, profile, false);
    tracks_init(&timeline->tracks, profile);
}

void export_timeline_deinit(struct export_timeline *timeline)
{
    tracks_deinit(&timeline->tracks);
    free(timeline->paths);
    path_table_deinit(&timeline->table);
}
