/* A host's account, from the run's own or from a stored summary. */
#include "analysis/account/account.h"
#include "analysis/distributed/rank_record.h"
#include "proto/summary.pb-c.h"

enum {
    NUMBER,
    START,
    LENGTH,
    REPLAYED,
    BUSY,
    GAINS,
    PHASE,
    WARM_UP,
    NO_GAP,
    NO_OPS,
    NO_KERNELS,
    EXCESS,
    EXCESS_CAUSE,
    OUTLIER,
    TIMES
};
enum { STEP_NUMBERS = TIMES + XP_CAUSE_COUNT };
enum { CHANGE, TIME, SAVING, GAIN_NUMBERS };
enum { INTERLUDE_PHASE, INTERLUDE_START, INTERLUDE_LENGTH, INTERLUDE_NUMBERS };

static void pack_step(int64_t *out, const xp_step_account *step) {
    const int64_t numbers[TIMES] = {
        step->number,        step->span.start, xp_span_length(step->span), step->replayed,  step->busy,
        step->gain_count,    step->phase,      step->is_warm_up,           step->lacks_gap, step->lacks_ops,
        step->lacks_kernels, step->excess,     step->excess_cause,         step->is_outlier};
    memcpy(out, numbers, sizeof numbers);
    memcpy(out + TIMES, step->time, sizeof step->time);
}

static void fill_lists(HostAccount *message, int64_t *numbers, const xp_host_account *account) {
    const xp_loop *loop = &account->loop;
    message->steps = numbers;
    message->gains = message->steps + message->n_steps;
    message->interludes = message->gains + message->n_gains;
    for (size_t i = 0; i < account->steps.count; i++)
        pack_step(message->steps + i * STEP_NUMBERS, &account->steps.items[i]);
    for (size_t i = 0; i < account->gains.count; i++) {
        const xp_gain *gain = &account->gains.items[i];
        const int64_t own[GAIN_NUMBERS] = {gain->change, gain->time, gain->saving};
        memcpy(message->gains + i * GAIN_NUMBERS, own, sizeof own);
    }
    for (size_t i = 0; i < loop->interludes.count; i++) {
        const xp_interlude *interlude = &loop->interludes.items[i];
        const int64_t own[INTERLUDE_NUMBERS] = {interlude->phase, interlude->span.start,
                                                xp_span_length(interlude->span)};
        memcpy(message->interludes + i * INTERLUDE_NUMBERS, own, sizeof own);
        message->interlude_sources[i] = (char *)(interlude->source ? interlude->source : "");
    }
}

void xp_pack_account(xp_buffer *out, const xp_host_account *account) {
    const xp_loop *loop = &account->loop;
    HostAccount message = HOST_ACCOUNT__INIT;
    message = (HostAccount){message.base,
                            .n_steps = account->steps.count * STEP_NUMBERS,
                            .n_gains = account->gains.count * GAIN_NUMBERS,
                            .n_interludes = loop->interludes.count * INTERLUDE_NUMBERS,
                            .n_interlude_sources = loop->interludes.count,
                            .evidence = loop->evidence,
                            .doubt = loop->doubt,
                            .source = (char *)loop->source,
                            .batches = loop->batches,
                            .shows_host = account->shows_host};
    int64_t *numbers = calloc(message.n_steps + message.n_gains + message.n_interludes + 1, sizeof *numbers);
    message.interlude_sources = (char **)calloc(loop->interludes.count + 1, sizeof(char *));
    out->failed |= !numbers || !message.interlude_sources;
    if (!out->failed) fill_lists(&message, numbers, account);
    if (!out->failed) xp_pack(out, &message.base);
    free((void *)message.interlude_sources);
    free(numbers);
}

static bool is_below(int64_t number, int64_t limit) { return number >= 0 && number < limit; }

static bool load_span(xp_span *out, const int64_t *start_then_length, int64_t shift) {
    if (!is_below(start_then_length[0], 2 * XP_TIME_LIMIT) || !is_below(start_then_length[1], XP_TIME_LIMIT))
        return false;
    *out = (xp_span){start_then_length[0] + shift, start_then_length[0] + start_then_length[1] + shift};
    return true;
}

/* A summary may come from another machine, so these check whatever is used as an index. */
static bool load_steps(xp_host_account *out, const HostAccount *from, int64_t shift) {
    int64_t gain = 0;
    for (size_t i = 0; i + STEP_NUMBERS <= from->n_steps; i += STEP_NUMBERS) {
        const int64_t *at = from->steps + i;
        if (!is_below(at[PHASE], XP_STEP_PHASE_COUNT) || !is_below(at[GAINS], (int64_t)out->gains.count - gain + 1))
            return false;
        if (!is_below(at[EXCESS_CAUSE], XP_CAUSE_COUNT) || !is_below(at[EXCESS], XP_TIME_LIMIT)) return false;
        xp_step_account step = {at[NUMBER],
                                .excess = at[EXCESS],
                                .excess_cause = (uint8_t)at[EXCESS_CAUSE],
                                .is_outlier = at[OUTLIER],
                                .replayed = at[REPLAYED],
                                .busy = at[BUSY],
                                .first_gain = (uint32_t)gain,
                                .gain_count = (uint32_t)at[GAINS],
                                .phase = (uint8_t)at[PHASE],
                                .is_warm_up = at[WARM_UP],
                                .lacks_gap = at[NO_GAP],
                                .lacks_ops = at[NO_OPS],
                                .lacks_kernels = at[NO_KERNELS]};
        memcpy(step.time, at + TIMES, sizeof step.time);
        gain += at[GAINS];
        if (!load_span(&step.span, at + START, shift) || !xp_vec_push(&out->steps, step)) return false;
    }
    return true;
}

static bool load(xp_host_account *out, const HostAccount *from, int64_t shift) {
    xp_loop *loop = &out->loop;
    if (from->evidence >= XP_EVIDENCE_COUNT || from->doubt >= XP_DOUBT_COUNT) return false;
    if (from->n_interludes != from->n_interlude_sources * INTERLUDE_NUMBERS) return false;
    loop->evidence = (uint8_t)from->evidence;
    loop->doubt = (uint8_t)from->doubt;
    loop->source = from->source;
    loop->batches = from->batches;
    out->shows_host = from->shows_host;
    for (size_t i = 0; i + GAIN_NUMBERS <= from->n_gains; i += GAIN_NUMBERS) {
        const int64_t *at = from->gains + i;
        xp_gain gain = {(uint8_t)at[CHANGE], .time = at[TIME], .saving = at[SAVING], .culprit = XP_NONE,
                        .event = XP_NONE};
        if (!is_below(at[CHANGE], XP_CHANGE_COUNT) || !xp_vec_push(&out->gains, gain)) return false;
    }
    for (size_t i = 0; i + INTERLUDE_NUMBERS <= from->n_interludes; i += INTERLUDE_NUMBERS) {
        const int64_t *at = from->interludes + i;
        const char *source = from->interlude_sources[i / INTERLUDE_NUMBERS];
        xp_interlude interlude = {.phase = (uint8_t)at[INTERLUDE_PHASE], .source = *source ? source : NULL};
        if (!is_below(at[INTERLUDE_PHASE], XP_PHASE_COUNT) || !load_span(&interlude.span, at + INTERLUDE_START, shift))
            return false;
        if (!xp_vec_push(&loop->interludes, interlude)) return false;
    }
    if (!load_steps(out, from, shift)) return false;
    xp_find_pauses(out);
    return xp_find_slowdown(out);
}

const xp_host_account *xp_read_account(xp_account_reader *reader, uint32_t host) {
    const xp_summaries *summaries = reader->run->summaries;
    if (!summaries) {
        const xp_host_account *all = xp_accounts_of(reader->run);
        return all ? &all[host] : NULL;
    }
    xp_host_account *account = &reader->loaded;
    account->steps.count = account->gains.count = account->loop.interludes.count = 0;
    xp_arena_free(&reader->arena);
    xp_unpacker unpacker = {0};
    const xp_stored_host *stored = &summaries->hosts.items[host];
    const HostAccount *message = xp_unpack_stored(&unpacker, &host_account__descriptor, summaries, stored->account);
    reader->arena = unpacker.arena;
    return !unpacker.failed && !unpacker.damaged && load(account, message, stored->shift) ? account : NULL;
}

void xp_account_reader_free(xp_account_reader *reader) {
    free(reader->loaded.steps.items);
    free(reader->loaded.gains.items);
    free(reader->loaded.loop.interludes.items);
    xp_arena_free(&reader->arena);
}
