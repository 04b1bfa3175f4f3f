/* The end of a recording: the rest is delivered, and the user is told how it went. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/heap_record.h"
#include "target/link/encoder.h"
#include "target/link/fetch.h"
#include "target/link/retransmit.h"
#include "target/link/transport.h"
#include "target/notice.h"

enum { PER_MILLE = 1000, SPARE_PER_MILLE = 200 };

/* Says at which rate every sample would have fitted the link. `delivered` is the share of the
 * stream that had crossed it when sampling ended, in thousandths. */
static void suggest_rate(uint32_t delivered)
{
    const struct perf_event_attr *attr = encoder.first_event;
    const uint64_t *counts = encoder.counts;
    uint64_t taken = counts[COUNT_SAMPLES] + counts[COUNT_THINNED] + counts[COUNT_DROPPED];
    uint64_t fitting = counts[COUNT_SAMPLES] * delivered / PER_MILLE;

    fitting = fitting * (PER_MILLE - SPARE_PER_MILLE) / PER_MILLE + 1;
    /* --heap has no rate to get wrong: its interval grows by itself. */
    if (taken == counts[COUNT_SAMPLES] || attr->config1 == HEAP_BLOCKS_MARK)
        return;
    if (HAS_ALL_OPTIONS && encoder.has_repeats) {
        if (encoder.counts[COUNT_DROPPED])
            notice("the link was too slow for every switch; --trigger sends only what matters");
        return;
    }
    if (HAS_ALL_OPTIONS && encoder.thinned_waits) {
        notice("the link was too slow for every context switch, so short waits were sampled");
        return;
    }
    notice("the link was too slow for every sample; %s %llu would fit", attr->freq ? "-F" : "-c",
           (unsigned long long)(attr->freq ? attr->sample_freq * fitting / taken + 1
                                           : attr->sample_period * taken / fitting));
}

static bool wait_for_room(void)
{
    while (!sender_has_room())
        if (!transport_wait())
            return false;
    return true;
}

static bool deliver(int exit_status)
{
    static uint8_t done[COUNTS_MESSAGE_MAX];
    uint32_t delivered =
        (uint32_t)((uint64_t)retransmit.oldest * PER_MILLE / (retransmit.filling + 1));
    bool alive = wait_for_room();

    sender_flush_weights();
    sender_dump();
    encoder.mode = ENCODER_STREAMING;
    alive = alive && wait_for_room();
    encoder_commit();
    if (alive)
        suggest_rate(delivered);
    if (alive && !HAS_REQUESTS && transport.flags & ACK_WANT_FILES)
        notice("--fetch needs the full agent; this one was built with MINIMAL=1");

    struct counts_message message = encoder_counts();

    message.is_done = true;
    message.exit_status = (uint8_t)exit_status;

    size_t size = (size_t)(counts_message_put(done, &message) - done);

    encoder_message(MESSAGE_DONE, done, size, "", 0);
    encoder_commit();
    transport_service();
    while (alive && (transport_is_busy() || transport.flags & ACK_WANT_FILES))
        if (!sender_has_room() || transport.gone || !HAS_REQUESTS || !fetch_serve())
            alive = transport_wait();
    return alive ? transport_end(done, size)
                 : transport.heard && retransmit.oldest == retransmit.released;
}

static bool is_named_as_perfs(const char *path)
{
    const char *ending = strrchr(path, '.');

    return ending && strcmp(ending, ".data") == 0;
}

static void say_closing_line(unsigned long long undelivered)
{
    static const char *const causes[] = {"in the kernel", "thinned", "dropped", "undelivered"};
    const uint64_t *counts = encoder.counts;
    const unsigned long long losses[] = {counts[COUNT_KERNEL], counts[COUNT_THINNED],
                                         counts[COUNT_DROPPED], undelivered};
    const char *link = transport.channel.address.text;
    unsigned long long samples = counts[COUNT_SAMPLES] - counts[COUNT_OVERWRITTEN] - undelivered;
    unsigned long long lost = 0;
    char details[192] = "";
    size_t size = 0;

    for (unsigned i = 0; i < sizeof losses / sizeof *losses; i++) {
        if (losses[i])
            size += (size_t)snprintf(details + size, sizeof details - size, "%s%llu %s",
                                     lost ? ", " : " (", losses[i], causes[i]);
        lost += losses[i];
    }
    if (lost)
        details[size++] = ')';
    if (HAS_FLIGHT_RECORDER && counts[COUNT_OVERWRITTEN])
        say_into(details + size, sizeof details - size, ", %llu overwritten",
                 (unsigned long long)counts[COUNT_OVERWRITTEN]);
    /* Whoever names the file as in perf may expect perf's format, and its way to give the count. */
    if (transport.channel.address.kind == LINK_FILE && is_named_as_perfs(link))
        say("%s is a capture (%llu samples); phost receive converts it for perf", link, samples);
    say("%llu samples, %s%llu lost%s; %llu bytes to %s", samples,
        counts[COUNT_INEXACT] ? "at least " : "", lost, details,
        (unsigned long long)retransmit.bytes_sent, link);
}

/* A recording that never started leaves a file as it was. */
static void abandon_file(void)
{
    struct stat status;

    if (fstat(transport.channel.out, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        unlink(transport.channel.address.text);
}

bool sender_finish(int exit_status)
{
    struct channel *channel = &transport.channel;
    bool delivered = true;

    transport_reset_interrupts();
    if (encoder.started || transport.heard)
        delivered = deliver(exit_status);
    else if (channel->address.kind == LINK_FILE)
        abandon_file();
    channel_close(channel);
    if (!encoder.started)
        return delivered;
    if (!delivered && !transport.gone)
        say("%s: interrupted before the rest was delivered", channel->address.text);
    else if (!delivered && channel->cause == ETIMEDOUT)
        say("%s: no answer from the desk for %u seconds, so the rest wasn't delivered",
            channel->address.text, (unsigned)transport.timeout_ms / 1000);
    else if (!delivered)
        say("%s: %s; the rest wasn't delivered", channel->address.text, channel_problem(channel));
    else if (transport.two_way && !transport.heard)
        say("%s: the desk never answered, so nothing could be confirmed or sent again",
            channel->address.text);
    say_closing_line(delivered ? 0
                               : (uint32_t)encoder.counts[COUNT_SAMPLES] - retransmit.samples_gone);
    return delivered;
}
