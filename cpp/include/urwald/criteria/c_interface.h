/* The interface of a separately compiled split criterion. It needs nothing else from urwald.
 *
 * A library exports a constant of type urwald_criterion. Later versions only append members.
 *
 * The sums of a set of rows are `channels` numbers: its weight, its count of distinct rows, and
 * then the weighted sum of each statistic or, if there are none, the weight of each class. In an
 * array of `count` sets, channel c of set i is at c * count + i.
 *
 * Several threads call the functions at once. Each returns 0, or another code to end the fit. */

#ifndef URWALD_CRITERIA_C_INTERFACE_H
#define URWALD_CRITERIA_C_INTERFACE_H

/* NOLINTBEGIN */
#include <stddef.h>
#include <stdint.h>

#define URWALD_CRITERION_VERSION 1

enum { URWALD_WEIGHT = 0, URWALD_COUNT = 1, URWALD_FIRST_STATISTIC = 2 };

typedef struct urwald_criterion {
  uint32_t version;         /* URWALD_CRITERION_VERSION */
  uint32_t data_columns;    /* That criterion_data must have; 0 if it takes none. */
  uint32_t statistic_count; /* 0 to work on the classes. */
  uint32_t leaf_width;      /* 0 for the usual leaves. */
  const void* context;      /* Passed to every function. */

  /* Writes the statistics of one row. `y` is the target, or the index of the class. */
  int (*statistics)(const void* context, double y, const double* data, double* out);

  /* Exactly one of these two. Each writes `count` numbers. `parent` is one set. A larger gain is
   * better, and minus infinity vetoes a cut. */
  int (*impurity)(const void* context, size_t count, size_t channels, const double* sums,
                  double* out);
  int (*gain)(const void* context, size_t count, size_t channels, const double* left,
              const double* right, const double* parent, double* out);

  /* Writes the `leaf_width` values of one set. */
  int (*leaf_value)(const void* context, size_t channels, const double* sums, double* out);
} urwald_criterion;
/* NOLINTEND */

#endif
