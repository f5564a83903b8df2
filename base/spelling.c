#include "base/spelling.h"

#include "base/vec.h"

enum { LONGEST_NAME = 63 };

size_t xp_edit_distance(const char *typed, const char *name) {
    size_t length = strnlen(name, LONGEST_NAME), row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*typed != name[j - 1]), shifted = XP_MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = XP_MIN(replaced, shifted);
        }
    }
    return row[length];
}
