#include "model/summaries.h"

#include <errno.h>
#include <unistd.h>

void xp_summaries_free(xp_summaries *summaries) {
    if (!summaries) return;
    if (summaries->fd >= 0) close(summaries->fd);
    free(summaries->hosts.items);
    free(summaries);
}

bool xp_read_stored(const xp_summaries *summaries, xp_extent extent, xp_buffer *out) {
    out->size = 0;
    char *bytes = xp_buffer_extend(out, extent.size);
    for (uint64_t done = 0; bytes && done < extent.size;) {
        ssize_t got = pread(summaries->fd, bytes + done, extent.size - done, (off_t)(extent.offset + done));
        if (got > 0) done += (uint64_t)got;
        else if (!got || errno != EINTR) return false;
    }
    return !out->failed;
}
