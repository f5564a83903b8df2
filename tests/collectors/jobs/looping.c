/* A job that links the collector and never starts a capture. It takes steps, and prints each one's number, until its
 * input ends. With an argument, each step has that many spans. */
#include "xplainer.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    long spans = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    xp_event loop = xp_span_begin("loop");
    for (int number = 0; poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) == 0; number++) {
        xp_event step = xp_step_begin("train", number);
        for (long i = 0; i < spans; i++) xp_span_end(xp_span_begin("work"));
        poll(NULL, 0, 10);
        xp_span_end(step);
        printf("%d\n", number);
        fflush(stdout);
    }
    xp_span_end(loop);
    return 0;
}
