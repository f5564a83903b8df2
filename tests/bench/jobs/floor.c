/* usage: floor FILE BYTES
 *
 * The least that loading could cost: reads the file and touches that much new memory, on all cores. */
#include "base/arena.h"
#include "base/parallel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 256 << 10 };

typedef struct {
    int file;
    char *memory;
    size_t share; /* of the memory, for each block */
} work;

static bool do_block(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    static _Thread_local char block[BLOCK];
    const work *self = context;
    memset(self->memory + index * self->share, 1, self->share);
    return pread(self->file, block, BLOCK, (off_t)index * BLOCK) >= 0;
}

int main(int argc, char **argv) {
    work self = {.file = argc == 3 ? open(argv[1], O_RDONLY) : -1};
    if (self.file < 0) return 2;
    size_t blocks = (size_t)lseek(self.file, 0, SEEK_END) / BLOCK + 1;
    self.share = strtoull(argv[2], NULL, 10) / blocks;
    self.memory = xp_column_alloc(blocks, self.share);
    return !self.memory || !xp_parallel(blocks, do_block, &self, &(xp_error){0});
}
