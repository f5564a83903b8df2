#include "analysis/account/mean_step.h"

#include "analysis/critical_path/graph.h"
#include "analysis/distributed/rank_record.h"

#include <stdio.h>

bool xp_is_selected(const xp_scope *scope, uint32_t host, size_t index, const xp_step_account *step) {
    if (!scope->selection->steps) return true;
    if (scope->run->summaries) return xp_map_get(&scope->numbers, (uint64_t)step->number) != XP_NONE;
    return scope->selection->steps[scope->run->hosts.items[host].first_step + index];
}

typedef struct {
    xp_time_sum all;
    int64_t steady, unrecorded, normal_recorded, recorded[2]; /* by whether they are warm-up */
} phase_survey;

/* Training is what a job is for, unless it is a sliver of it. Otherwise it is what the job does most often. */
static xp_phase main_phase(const phase_survey *phases) {
    enum { SLIVER = 10 };
    xp_phase main = XP_PHASE_CUT;
    for (xp_phase phase = XP_PHASE_TRAIN; phase < XP_PHASE_CUT; phase++) {
        xp_time_sum own = phases[phase].all, best = phases[main].all;
        if (own.count &&
            (main == XP_PHASE_CUT || own.count > best.count || (own.count == best.count && own.time > best.time)))
            main = phase;
    }
    xp_time_sum training = phases[XP_PHASE_TRAIN].all;
    return training.count && training.time * SLIVER >= phases[main].all.time ? XP_PHASE_TRAIN : main;
}

static void survey_step(phase_survey *phases, const xp_step_account *step) {
    phase_survey *own = &phases[step->phase];
    own->all.count++;
    own->all.time += xp_span_length(step->span);
    own->steady += !step->is_warm_up;
    own->normal_recorded += !step->is_warm_up && !step->lacks_ops && !step->is_outlier;
    own->unrecorded += !step->is_warm_up && step->lacks_ops;
    own->recorded[step->is_warm_up] += !step->lacks_ops && !step->lacks_kernels;
}

xp_phase xp_main_phase_of(const xp_host_account *account) {
    phase_survey phases[XP_STEP_PHASE_COUNT] = {0};
    for (size_t i = 0; i < account->steps.count; i++) survey_step(phases, &account->steps.items[i]);
    return main_phase(phases);
}

bool xp_find_scope(xp_scope *scope, const xp_run *run, const xp_selection *selection) {
    *scope = (xp_scope){run, .selection = selection};
    phase_survey phases[XP_STEP_PHASE_COUNT] = {0};
    xp_account_reader reader = {.run = run};
    bool ok = !run->summaries || xp_map_chosen_steps(run, selection, &scope->numbers);
    for (uint32_t host = 0; ok && host < run->hosts.count; host++) {
        if (!xp_selects_host(selection, host)) continue;
        const xp_host_account *account = xp_read_account(&reader, host);
        ok = account != NULL;
        for (size_t i = 0; ok && i < account->steps.count; i++) {
            const xp_step_account *step = &account->steps.items[i];
            if (!xp_is_selected(scope, host, i, step)) continue;
            survey_step(phases, step);
            ok = xp_note_pause(scope, step);
        }
    }
    xp_account_reader_free(&reader);
    scope->phase = (uint8_t)main_phase(phases);
    scope->takes_warm_up = !phases[scope->phase].steady;
    scope->takes_unrecorded = !phases[scope->phase].recorded[scope->takes_warm_up];
    scope->takes_outliers = !phases[scope->phase].normal_recorded;
    scope->has_true_steps = phases[scope->phase].unrecorded;
    return ok;
}

void xp_scope_free(xp_scope *scope) {
    xp_map_free(&scope->numbers);
    xp_map_free(&scope->pause_of_number);
    free(scope->pauses.items);
    scope->pauses.items = NULL;
}

bool xp_select_explained_steps(const xp_run *run, const xp_selection *selection, xp_selection *out) {
    xp_scope scope;
    *out = *selection;
    out->steps = calloc(run->steps.count + 1, sizeof *out->steps);
    bool ok = xp_find_scope(&scope, run, selection) && out->steps;
    for (uint32_t i = 0; ok && i < run->steps.count; i++) {
        uint32_t host = run->steps.items[i].host;
        if (!xp_selects_host(selection, host) || !xp_selects_step(selection, i)) continue;
        out->steps[i] =
            xp_is_explained(&scope, &xp_accounts_of(run)[host].steps.items[i - run->hosts.items[host].first_step]);
    }
    xp_scope_free(&scope);
    return ok;
}

static void add_time(xp_time_sum *sum, xp_span span) {
    sum->count++;
    sum->time += xp_span_length(span);
}

static void add_causes(xp_step_sums *sums, const xp_host_account *account, const xp_step_account *step) {
    add_time(&sums->explained, step->span);
    sums->replayed += step->replayed;
    sums->busy += step->busy;
    for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) sums->time[cause] += step->time[cause];
    for (uint32_t i = 0; i < step->gain_count; i++) {
        const xp_gain *gain = &account->gains.items[step->first_gain + i];
        sums->removed[gain->change] += gain->time;
        sums->saved[gain->change] += gain->saving;
    }
    if (account->slowdown && !step->lacks_ops) xp_take_out_slowdown(sums, account, step);
}

static void add_step(xp_step_sums *sums, const xp_scope *scope, const xp_host_account *account,
                     const xp_step_account *step) {
    bool is_steady = xp_is_steady(scope, step);
    add_time(step->is_warm_up && !is_steady ? &sums->warm_up : &sums->phases[xp_phase_of(scope, step)], step->span);
    if (!is_steady) return;
    add_time(&sums->steady, step->span);
    if (xp_is_timed(scope, account, step)) add_time(&sums->timed, step->span);
    sums->slow = (xp_time_sum){sums->slow.count + (step->excess > 0), sums->slow.time + step->excess};
    sums->lacking_ops += step->lacks_ops;
    sums->lacking_kernels += step->lacks_kernels;
    if (xp_is_explained(scope, step)) add_causes(sums, account, step);
}

/* A choice of steps has the interludes that lie between two of them. */
static void add_interludes(xp_step_sums *sums, const xp_scope *scope, uint32_t host, const xp_host_account *account) {
    const xp_step_account *steps = account->steps.items;
    size_t next = 0;
    for (size_t i = 0; i < account->loop.interludes.count; i++) {
        const xp_interlude *interlude = &account->loop.interludes.items[i];
        while (next < account->steps.count && steps[next].span.start < interlude->span.end) next++;
        bool is_among = next && next < account->steps.count && xp_is_selected(scope, host, next, &steps[next]) &&
                        xp_is_selected(scope, host, next - 1, &steps[next - 1]);
        if (is_among || !scope->selection->steps) add_time(&sums->phases[interlude->phase], interlude->span);
    }
}

void xp_add_host_steps(xp_step_sums *sums, const xp_scope *scope, uint32_t host, const xp_host_account *account) {
    int64_t selected = 0, of_main_phase = 0, steady = sums->steady.count, explained = sums->explained.count;
    xp_sum excess[XP_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < account->steps.count; i++) {
        const xp_step_account *step = &account->steps.items[i];
        if (!xp_is_selected(scope, host, i, step)) continue;
        selected++;
        of_main_phase += step->phase == scope->phase || step->lacks_gap;
        add_step(sums, scope, account, step);
        if (step->is_outlier && !scope->takes_outliers && xp_is_steady(scope, step))
            excess[step->excess_cause] += step->excess;
    }
    if (!selected) return;
    for (xp_cause cause = 0; cause < XP_CAUSE_COUNT; cause++)
        if (excess[cause] && sums->steady.count > steady)
            xp_add_excess(sums, cause,
                          excess[cause] * (sums->explained.count - explained) / (sums->steady.count - steady));
    add_interludes(sums, scope, host, account);
    sums->host_count++;
    sums->most_steps = XP_MAX(sums->most_steps, of_main_phase);
    if (!of_main_phase) return;
    sums->least_steps = sums->least_steps ? XP_MIN(sums->least_steps, of_main_phase) : of_main_phase;
    const xp_loop *loop = &account->loop;
    if (loop->source && !*sums->source) {
        xp_text name = xp_text_of(loop->source);
        name.size = xp_utf8_clean_prefix(xp_text_head(name, XP_MIN(name.size, sizeof sums->source - 1)));
        snprintf(sums->source, sizeof sums->source, "%.*s", XP_TEXT_ARG(name));
    }
    sums->evidence = XP_MAX(sums->evidence, loop->evidence);
    sums->doubt = XP_MAX(sums->doubt, loop->doubt);
    sums->batches = XP_MAX(sums->batches, loop->batches);
    sums->hides_host |= !account->shows_host;
    sums->lacks_device |= !scope->run->hosts.items[host].has_device_work;
}

bool xp_sum_steps(xp_step_sums *sums, const xp_scope *scope, xp_lengths *lengths) {
    xp_account_reader reader = {.run = scope->run};
    bool ok = true;
    *sums = (xp_step_sums){0};
    for (uint32_t host = 0; ok && host < scope->run->hosts.count; host++) {
        if (!xp_selects_host(scope->selection, host)) continue;
        const xp_host_account *account = xp_read_account(&reader, host);
        ok = account != NULL;
        if (ok) xp_add_host_steps(sums, scope, host, account);
        for (size_t i = 0; ok && lengths && i < account->steps.count; i++) {
            const xp_step_account *step = &account->steps.items[i];
            if (xp_is_selected(scope, host, i, step) && xp_is_steady(scope, step) && xp_is_timed(scope, account, step))
                ok = xp_vec_push(lengths, xp_span_length(step->span));
        }
    }
    xp_account_reader_free(&reader);
    return ok;
}

typedef struct {
    xp_map index_of_name;
    XP_VEC(xp_sum) times;
    xp_sum most;
} ranking;

static bool add_gain(xp_culprit *out, ranking *names, const xp_run *run, const xp_gain *gain) {
    const char *name = xp_name_of_symbol(run, gain->culprit);
    uint32_t index = xp_map_get(&names->index_of_name, (uintptr_t)name);
    if (index == XP_NONE) {
        index = (uint32_t)names->times.count;
        if (!xp_map_put(&names->index_of_name, (uintptr_t)name, index)) return false;
        if (!xp_vec_push(&names->times, 0)) return false;
    }
    names->times.items[index] += gain->culprit_time;
    if (names->times.items[index] > names->most) out->name = name;
    names->most = XP_MAX(names->most, names->times.items[index]);
    out->pieces += gain->count;
    if (xp_span_length(gain->longest) <= xp_span_length(out->longest)) return true;
    out->longest = gain->longest;
    out->event = gain->event;
    return true;
}

bool xp_find_culprit(xp_culprit *out, const xp_scope *scope, uint32_t host, xp_change_id change) {
    const xp_host_account *all = xp_accounts_of(scope->run), *account = all ? &all[host] : NULL;
    ranking names = {0};
    bool ok = account != NULL;
    *out = (xp_culprit){.event = XP_NONE};
    for (size_t i = 0; ok && i < account->steps.count; i++) {
        const xp_step_account *step = &account->steps.items[i];
        if (!xp_is_selected(scope, host, i, step) || !xp_is_explained(scope, step)) continue;
        int64_t before = out->pieces;
        for (uint32_t n = step->first_gain; ok && n < step->first_gain + step->gain_count; n++)
            if (account->gains.items[n].change == change)
                ok = add_gain(out, &names, scope->run, &account->gains.items[n]);
        out->steps += out->pieces > before;
    }
    xp_map_free(&names.index_of_name);
    free(names.times.items);
    return ok;
}
