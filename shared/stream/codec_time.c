/* The codec's work on times and periods.
 *
 * A clock event's timer expires at regular times, its "beat". Each sample comes a little after
 * that, by its interrupt's latency: its "lateness". A sample's time is predicted as one interval
 * after one of three bases, and the encoder says which:
 *
 *   INTERVAL_ON_BEAT    the origin's last sample, less its lateness
 *   INTERVAL_AFTER_OWN  the origin's last sample as it was, for when the beat has been lost
 *   INTERVAL_AFTER_ANY  the last item of any origin */
#include "shared/stream/codec_parts.h"

/* The beat drifts, so part of each error is taken to be drift and the rest lateness. The drift is
 * the error divided by the first of these, and at most the second, in nanoseconds. */
enum { DRIFT_DIVISOR = 8, DRIFT_MAX = 512 };
/* Another base than the beat must have an error this many times smaller. */
enum { BASE_ADVANTAGE = 8 };
enum { ROUNDED_TICK = 1000 };

/* Rounding never swaps two times, and readers keep records of equal times in the stream's order.
 * The decoder needn't be told: to it, this is a clock with a tick of a microsecond. */
uint64_t codec_round_time(const struct codec *codec, uint64_t time)
{
    uint64_t since = time - codec->history.time;

    if (!codec->rounds_times)
        return time;
    /* The last time was rounded too, and a long division is slow on a 32-bit CPU. */
    return time - (since <= UINT32_MAX ? (uint32_t)since % ROUNDED_TICK : time % ROUNDED_TICK);
}

/* On a slow link the agent drops samples and adds their periods to the next ("thinning"). So
 * periods are multiples of one unit, and the multiplier travels. A multiplier of 0 says that a new
 * unit follows, which is then the period. */
static void code_period(struct codec *codec, struct sample_origin *origin, uint64_t period)
{
    struct codec_models *models = &codec->history.models;
    uint32_t unit = (uint32_t)origin->unit;
    bool divides = unit && period <= UINT32_MAX && (uint32_t)period % unit == 0;
    uint64_t times =
        code_number(&codec->coder, &models->period_times, divides ? (uint32_t)period / unit : 0);

    origin->period = times
                         ? times * unit
                         : code_change(&codec->coder, &models->period_unit, &origin->unit, period);
}

/* Codes the time between two records, as the error of `guess`. A board's clock often advances in
 * ticks of many nanoseconds, so the error is counted in ticks. If the interval is no multiple of
 * the tick, the error is in nanoseconds, and the tick is corrected. */
static uint64_t code_interval(struct codec *codec, enum interval_kind kind, uint64_t guess,
                              uint64_t interval)
{
    struct codec_history *history = &codec->history;
    struct number_model *model = &history->models.intervals[kind];
    uint32_t tick = history->tick, ticks = tick > 1 ? (uint32_t)interval / tick : 0;

    if (tick > 1 &&
        code_flag(&codec->coder, &history->models.on_tick, (uint64_t)ticks * tick == interval)) {
        uint64_t guessed_ticks = (uint32_t)guess / tick;

        return code_change(&codec->coder, model, &guessed_ticks, ticks) * tick;
    }
    interval = code_change(&codec->coder, model, &guess, interval);
    /* The tick becomes its greatest common divisor with the interval, by Euclid's algorithm. */
    for (uint32_t rest = tick != 1 && interval <= UINT32_MAX ? (uint32_t)interval : 0; rest;) {
        uint32_t next = history->tick % rest;

        history->tick = rest;
        rest = next;
    }
    return interval;
}

static uint64_t distance(uint64_t one, uint64_t other)
{
    return one > other ? one - other : other - one;
}

/* A task's clock stops while the task is off the CPU, and so loses its beat. Threads that take
 * turns on a CPU are predicted better from whichever ran last. */
static enum interval_kind choose_base(const struct codec *codec, const struct sample_origin *origin,
                                      uint64_t interval, uint64_t time)
{
    uint64_t on_beat = distance(time, origin->time + interval - (uint64_t)origin->lateness);
    uint64_t after_own = distance(time, origin->time + interval);
    uint64_t after_any = distance(time, codec->history.time + interval);

    if (after_any < after_own / BASE_ADVANTAGE && after_any < on_beat / BASE_ADVANTAGE)
        return INTERVAL_AFTER_ANY;
    return after_own < on_beat / BASE_ADVANTAGE && on_beat > DRIFT_MAX * DRIFT_DIVISOR
               ? INTERVAL_AFTER_OWN
               : INTERVAL_ON_BEAT;
}

static int32_t lateness_after(int64_t error)
{
    if (error > INT32_MAX || error < INT32_MIN)
        return 0;

    int32_t drift = (int32_t)error / DRIFT_DIVISOR;

    if (drift > DRIFT_MAX || drift < -DRIFT_MAX)
        drift = drift > 0 ? DRIFT_MAX : -DRIFT_MAX;
    return (int32_t)error - drift;
}

void code_period_and_time(struct codec *codec, struct sample_origin *origin, bool is_clock,
                          uint64_t *words)
{
    struct codec_history *history = &codec->history;
    struct codec_models *models = &history->models;
    struct coder *coder = &codec->coder;

    origin->had_new_period = code_flag(coder, &models->new_period[origin->had_new_period],
                                       words[WORD_PERIOD] != origin->period);
    if (origin->had_new_period)
        code_period(codec, origin, words[WORD_PERIOD]);
    words[WORD_PERIOD] = origin->period;
    words[WORD_TIME] = codec_round_time(codec, words[WORD_TIME]);

    /* A clock fires after its period. Any other event is guessed to keep its pace. */
    uint64_t guess = is_clock ? origin->period : origin->interval;
    enum interval_kind kind = choose_base(codec, origin, guess, words[WORD_TIME]);
    probability *chances = models->time_bases[origin->time_base];

    if (code_flag(coder, &chances[0], kind == INTERVAL_ON_BEAT))
        kind = INTERVAL_ON_BEAT;
    else
        kind = INTERVAL_AFTER_OWN + code_flag(coder, &chances[1], kind == INTERVAL_AFTER_ANY);
    origin->time_base = (uint8_t)kind;
    guess -= kind == INTERVAL_ON_BEAT ? (uint64_t)origin->lateness : 0;

    uint64_t base = kind == INTERVAL_AFTER_ANY ? history->time : origin->time;

    origin->interval = code_interval(codec, kind, guess, words[WORD_TIME] - base);
    origin->lateness = is_clock && kind == INTERVAL_ON_BEAT
                           ? lateness_after((int64_t)(origin->interval - guess))
                           : 0;
    words[WORD_TIME] = history->time = origin->time = base + origin->interval;
}

uint64_t code_record_time(struct codec *codec, enum interval_kind kind, uint32_t *interval,
                          uint64_t time)
{
    uint64_t since =
        code_interval(codec, kind, *interval, codec_round_time(codec, time) - codec->history.time);

    *interval = (uint32_t)since;
    return codec->history.time += since;
}

uint64_t code_own_time(struct codec *codec, uint64_t time)
{
    uint64_t base = codec->history.time;

    return base +
           code_interval(codec, INTERVAL_WITHIN_RECORD, 0, codec_round_time(codec, time) - base);
}
