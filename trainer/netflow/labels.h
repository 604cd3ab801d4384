// Maps the values of a label column to class indices, ignoring case.
#pragma once

#include "trainer/netflow/settings.h"

// Finds the column `name`; if `name` is empty, the column "label" or "class".
Status labels_find_column(Column **out, const DataFrame *frame, const char *name);

// Sets the classes of `model`: the benign class first, then the others sorted by name.
Status labels_define_classes(NetflowModel *model, const Column *column,
                             const NetflowSettings *settings);

// Fills `classes`, [row_count]. A label that is not among the classes of `model` maps to class 1,
// which is not benign. Returns a comma-separated list of such labels, or NULL; the caller frees it.
char *labels_assign_classes(int32_t *classes, const NetflowModel *model, const Column *column);
