// Statistics of a mined dataset, as in the paper's Tables 1, 5, 7 and 8.
#pragma once

#include "base/json.h"

// Sets *out to the content of statistics.json. If `repository_path` (the mined repository) is not
// NULL, also counts each IP's lines and times some graph builds.
Status statistics_compute(json_t **out, const char *dataset_directory, const char *repository_path);

// Fails if `path` exists and is not a statistics.json of ours.
Status statistics_check_replaceable(const char *path);
