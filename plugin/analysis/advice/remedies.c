/* What usually helps at a line, going by its words, the libraries that it calls or its op. The first match counts. */
#include "analysis/advice/rule.h"

typedef struct {
    const char *signs, *remedy;
} remedy;

static const remedy for_python[] = {
    {"re.compile(", "Compile the pattern once, before the loop."},
    {"/pandas/|.iloc|.loc[|iterrows",
     "Keep pandas out of the loop: take the columns `.to_numpy()` once, before it, and index those a batch at a time. "
     "Collect new rows in a list, and build one frame at the end."},
    {"/copy.py|deepcopy", "Do not copy it in every step: copy it only when it is needed, or update one copy in place."},
    {"tokeniz", "Tokenise once, before the loop, and keep the ids; or do it in the loader's worker processes."},
    {".dump(|.dumps(|to_csv(|to_json(", "Append only what is new to the file, or write it all less often."},
    {"/json/|/yaml/|/csv.py|json.load|pickle.load|np.load|loadtxt|read_csv|open(",
     "Read and parse it once, before the loop, and keep the result."},
    {"/sklearn/|/scipy/stats/|/torchmetrics/|histogram(|percentile(|quantile(",
     "Compute the metric every few hundred steps or once an epoch, or keep a running total."},
    {"/PIL/|/torchvision/|cv2.|/skimage/|/librosa/",
     "Decode and resize once and keep the result, transform whole batches at a time, or use worker processes."},
    {"torch.tensor(|Tensor(|np.array(|asarray(|tf.constant(|convert_to_tensor|.tolist(",
     "Converting between lists and arrays goes one number at a time. Convert once, before the loop, keep the data in "
     "one array, and index that; `np.stack` joins arrays at once."},
    {"random.choice|random.sample|permutation(|shuffle(|.choice(",
     "Draw only the batch's indexes, as with `randint`, and compute any weights or permutation once, before the loop."},
    {" not in |.index(|.remove(|.pop(0)",
     "Each test or search goes through the whole list: use a set, a dict or a deque."},
    {"sorted(|.sort(|argsort(", "Sort once, before the loop, or take only the top few with a partial sort."},
    {"convolve(|correlate(", "Convolve long signals through the FFT, as `scipy.signal.fftconvolve` does."},
    {"",
     "If its result is the same in every step, compute it once, before the loop. If it goes over more data than is "
     "used, "
     "select, crop or shrink that first. Otherwise vectorise it, run it less often, or move it to worker processes."},
};

#define FACTORISE                                                                                                      \
    "Factorise once, before the loop, if the matrix does not change; else do it less often. For the top few values, "  \
    "use power iteration or a low-rank method; for a system, `solve` and not `inv`."

/* Calls that are made of many ops, whose own names say little. */
static const remedy for_calls[] = {
    {"linalg.inv|linalg.pinv|linalg.solve|linalg.svd|linalg.eig|linalg.cholesky|linalg.qr|linalg.lstsq|linalg.slogdet",
     FACTORISE},
    {XP_JACOBIAN_CALLS,
     "If only its product with a vector is used, take that from `jvp` or `vjp`, and never build the matrix. Otherwise "
     "compute it less often, or on less data."},
    {"quantile(|percentile(|histc(|histogram(|median(",
     "Compute the statistic every few hundred steps, or on a sample. If a hook computes it, remove that once it has "
     "served."},
    {"", NULL},
};

static const remedy for_ops[] = {
    {"aten::cat|aten::stack|Concat|concatenate",
     "Each call copies all of its inputs. Append to a list and join it once, or write into a tensor that is allocated "
     "once."},
    {"sort|Sort", "Take only the top few, with `topk` or `argmax`, or sort once, before the loop."},
    {"repeat|Tile|tile", "Broadcast, or use `expand`, in place of copying."},
    {"select_backward|slice_backward|index_put|scatter|dynamic-update-slice|dynamic_update_slice",
     "Each indexed read or write costs a tensor of the full size. Index once for the whole batch, `unbind` before a "
     "loop, or update in place."},
    {"copy_|clone", "Copy or convert what does not change once, before the loop, and take only the batch's part."},
    {"cdist|pdist", "Get the distances from one matrix product, and keep the norms of what does not change."},
    {"inv|solve|svd|eig|cholesky|qr", FACTORISE},
    {"", "If its result is the same in every step, compute it once, before the loop. Otherwise keep this large "
         "temporary from being made: use one matrix product or a built-in fused op in place of broadcasting, and apply "
         "it only to the part that is needed."},
};

static const char *look_up(const remedy *table, const char *first, const char *second) {
    while (*table->signs && !xp_has_any(first, table->signs) && !xp_has_any(second, table->signs)) table++;
    return table->remedy;
}

/* A path of the user's own may hold any word, so only the frames below theirs are searched. */
static const char *library_frames(const xp_symbol *sample) {
    const char *own = sample->user_stack ? strstr(sample->stack, xp_innermost_frame(sample->user_stack)) : NULL;
    return own ? strchr(own, '\n') : sample->stack;
}

/* As `rows = np.vstack([rows, row])` does. */
static bool joins_onto_itself(const char *code) {
    if (!xp_has_any(code, "concatenate(|vstack(|hstack(|np.append(|.cat(|concat(")) return false;
    xp_text rest = xp_text_of(code), before = xp_text_cut(&rest, '='), target = xp_text_cut(&before, ' ');
    xp_text_cut(&rest, '(');
    return target.size && rest.size && memmem(rest.data, rest.size, target.data, target.size);
}

const char *xp_remedy_for_stack(const xp_advice_context *self, const xp_stack_time *stack) {
    static const char *const by_activity[XP_ACTIVITY_COUNT] = {
        [XP_SAVING] = "Save less often, as every few minutes or at the end, only what has changed, and in a binary "
                      "format with no compression; or write in a background thread.",
        [XP_LOGGING] = "Log every 50 or 100 steps, and only scalars. Keep histograms, images and plots for the end of "
                       "an epoch.",
        [XP_VALIDATING] = "Evaluate less often, as once an epoch, or on a small fixed part of the data.",
        [XP_IMPORTING] = "Import it once, at the top of the file.",
        [XP_ASLEEP] = "Take the wait out of the loop: do it once an epoch or at the end, or hand it to a background "
                      "thread. If it polls, block on the result instead.",
        [XP_READING_FILE] =
            "Read it once, before the loop, and keep it in memory; or map it, and read only the batch's "
            "part, ahead of its step.",
        [XP_WRITING_FILE] = "Write less often and only what is new, with no sync in each step, or do it in a "
                            "background thread.",
        [XP_USING_SOCKET] = "Do not wait for the reply in each step: send in batches and less often, or from a "
                            "background thread.",
        [XP_WAITING_FOR_CHILD] =
            "Do not start a process in each step: run it once and keep its output, or seldom and in the "
            "background.",
        [XP_WAITING_FOR_THREAD] = "Let that thread work ahead, through a longer queue, or make its work cheaper.",
        [XP_WAITING_FOR_GIL] = "Move the other thread's Python work to a process, or have it sleep or block between "
                               "its tasks.",
        [XP_BUILDING] = "Build or load it once, before the loop, and use it again in each step.",
        [XP_STARTING_WORKERS] = "Start the processes once, before the loop, and use them again.",
        [XP_RUNNING_OPS] = "Do it less often, as once an epoch, or on less data.",
    };
    if (by_activity[stack->activity]) return by_activity[stack->activity];
    const char *code = xp_code_at(self->run, stack->line);
    if (joins_onto_itself(code))
        return "Each call copies all that was gathered so far. Append to a list and join it once, after the loop, or "
               "write into "
               "an array that is allocated once.";
    return look_up(for_python, code, library_frames(stack->sample));
}

const char *xp_remedy_for_call(const xp_advice_context *self, xp_location at) {
    return look_up(for_calls, xp_code_at(self->run, at), NULL);
}

const char *xp_remedy_for_op(const xp_advice_context *self, const xp_site_time *op) {
    const char *for_call = xp_remedy_for_call(self, xp_user_location(op->site->source));
    if (for_call) return for_call;
    return look_up(for_ops, xp_text_after_last(xp_text_of(xp_op_name(op->op)), "/").data, op->site->outer_op);
}
