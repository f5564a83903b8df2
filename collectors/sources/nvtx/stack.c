#include "collectors/sources/nvtx/stack.h"

#include "base/vec.h"
#include "collectors/sources/nvtx/recent_ranges.h"
#include "collectors/sources/source_api.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEEPEST = 256, LONGEST_PATH = 4096 };

typedef struct {
    const void *domain;
    xp_event span;
    size_t name_at, name_size; /* in the path */
    int level;
} range;

typedef struct {
    int32_t thread; /* 0 until it is needed */
    size_t count, excess;
    range ranges[DEEPEST];
    size_t path_size;
    char path[LONGEST_PATH];
} stack;

static pthread_key_t key;
static bool has_key;

static void forget_thread_id(void) {
    stack *own = pthread_getspecific(key);
    if (own) own->thread = 0;
}

static void make_key(void) {
    has_key = pthread_key_create(&key, free) == 0;
    if (has_key) pthread_atfork(NULL, NULL, forget_thread_id);
}

static stack *own_stack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    if (!has_key) return NULL;
    stack *own = pthread_getspecific(key);
    if (own || !(own = calloc(1, sizeof *own)) || pthread_setspecific(key, own) == 0) return own;
    free(own);
    return NULL;
}

static range *innermost(stack *own, const void *domain) {
    for (size_t i = own->count; i--;)
        if (own->ranges[i].domain == domain) return &own->ranges[i];
    return NULL;
}

static void tell_history(stack *own) {
    if (!atomic_load_explicit(&xp_history_is_kept, memory_order_relaxed)) return;
    if (!own->thread) own->thread = (int32_t)syscall(SYS_gettid);
    xp_history_add(own->thread, (xp_text){own->path, own->path_size});
}

/* Takes the name's first line, as far as there is room. */
static size_t add_to_path(stack *own, const char *name) {
    size_t room = LONGEST_PATH - own->path_size, size = strcspn(name, "\n");
    if (!room) return 0;
    size = XP_MIN(size, room - 1);
    memcpy(own->path + own->path_size, name, size);
    own->path[own->path_size + size] = '\n';
    own->path_size += size + 1;
    return size + 1;
}

int xp_range_push(const void *domain, const char *name, xp_event span) {
    stack *own = own_stack();
    if (!own || own->count == DEEPEST) {
        xp_span_end(span);
        xp_source_warn(XP_SOURCE_NVTX, "xplainer: NVTX ranges that nest over 256 deep are shown with no duration. Does "
                                       "each push have its pop?");
        return own ? DEEPEST + (int)(own->excess++ % (INT32_MAX - DEEPEST)) : -1;
    }
    const range *outer = innermost(own, domain);
    range new = {domain, span, own->path_size, .level = outer ? outer->level + 1 : 0};
    new.name_size = add_to_path(own, name);
    own->ranges[own->count++] = new;
    tell_history(own);
    return new.level;
}

int xp_range_pop(const void *domain) {
    stack *own = own_stack();
    if (own && own->excess) return DEEPEST + (int)(--own->excess % (INT32_MAX - DEEPEST));
    range *place = own ? innermost(own, domain) : NULL;
    if (!place) return -1;
    range ended = *place;
    xp_span_end(ended.span);

    own->path_size -= ended.name_size;
    memmove(own->path + ended.name_at, own->path + ended.name_at + ended.name_size, own->path_size - ended.name_at);
    for (own->count--; place < own->ranges + own->count; place++) {
        *place = place[1];
        place->name_at -= ended.name_size;
    }
    tell_history(own);
    return ended.level;
}
