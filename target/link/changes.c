#include "target/link/changes.h"

#include "shared/stream/messages.h"
#include "target/records.h"

/* Each message repeats the changes of this many epochs. */
enum { EPOCHS_KEPT = 4, NEWBORN_SLOTS = 128 };

static struct change {
    uint32_t subject, epoch;
} changes[CHANGES_MAX]; /* Oldest first. */
static unsigned count;
static uint32_t epoch = 1;
static uint32_t unlisted; /* The last epoch with a change that isn't in the list. */
static bool has_news;

/* Tasks that began in this epoch. A desk that misses the epoch knows nothing of them, so their
 * changes need no place in the list. */
static uint32_t newborn[NEWBORN_SLOTS];

static void remove_change(unsigned index)
{
    count--;
    memmove(changes + index, changes + index + 1, (count - index) * sizeof *changes);
}

static void forget_oldest(void)
{
    if (changes[0].epoch > unlisted)
        unlisted = changes[0].epoch;
    remove_change(0);
}

static void add(uint32_t task, enum change_kind kind)
{
    uint32_t subject = task << CHANGE_KIND_BITS | kind;

    if (task && newborn[task % NEWBORN_SLOTS] == task)
        return;
    for (unsigned i = 0; i < count; i++)
        if (changes[i].subject == subject)
            remove_change(i);
    if (count == CHANGES_MAX)
        forget_oldest();
    changes[count++] = (struct change){subject, epoch};
    has_news = true;
}

void changes_note(const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;
    const struct mapping_record *mapping = (const void *)record; /* COMM starts like it. */

    if (record->type == PERF_RECORD_FORK) {
        newborn[task->thread % NEWBORN_SLOTS] = task->thread;
    } else if (record->type == PERF_RECORD_EXIT) {
        /* Its id may be given to another. */
        add(task->thread, task->thread == task->process ? CHANGE_PROCESS : CHANGE_NAME);
    } else if (record->type == PERF_RECORD_COMM) {
        add(mapping->thread,
            record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_PROCESS : CHANGE_NAME);
    } else if (record->type == PERF_RECORD_MMAP2) {
        add(mapping->process, CHANGE_MAPPINGS);
    }
}

void changes_note_modules(void)
{
    add(0, CHANGE_MODULES);
}

void changes_note_unknown(void)
{
    unlisted = epoch;
    count = 0;
}

bool changes_take_news(void)
{
    bool had = has_news;

    has_news = false;
    return had;
}

uint8_t *changes_end_epoch(uint8_t *at, bool incomplete)
{
    while (count && epoch - changes[0].epoch >= EPOCHS_KEPT)
        forget_oldest();
    /* A reader takes a number that was left out for an epoch that it has missed. */
    epoch += incomplete ? 2 : 1;
    at = changes_message_put(at, &(struct changes_message){epoch, epoch - unlisted});
    for (unsigned i = 0; i < count; i++)
        at = change_entry_put(at,
                              &(struct change_entry){changes[i].subject, epoch - changes[i].epoch});
    memset(newborn, 0, sizeof newborn);
    return at;
}
