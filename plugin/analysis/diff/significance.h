/* significance.h: telling a change from noise. */
#pragma once

#include "base/vec.h"

enum { XP_MAX_BATCHES = 8 };

typedef XP_VEC(double) xp_numbers;

/* Sorts them. 0 if there are none. */
double xp_quantile(xp_numbers *numbers, double fraction);

typedef struct {
    double mean, variance; /* of the mean; NaN from one batch */
    size_t count;
} xp_estimate;

/* From the means of batches, which have these shares of the steps. Neighbouring steps are alike, so their own spread
 * would promise too much. */
xp_estimate xp_estimate_of_batches(const double *means, const double *shares, size_t count);
/* Makes the batches, from numbers in the order of time. */
xp_estimate xp_estimate_of_series(const xp_numbers *series);

/* How far apart the two may lie by chance, 95 times in 100 (Welch). NaN if that is not known. */
double xp_noise_between(xp_estimate a, xp_estimate b);

/* Whether `later` are larger than `earlier` times `factor` more often than chance allows (Mann and Whitney), or, where
 * they are too few to tell, always. Both must be sorted. */
bool xp_mostly_exceed(const xp_numbers *later, const xp_numbers *earlier, double factor);
