// Runs independent jobs of uneven size, such as one per file, on several threads.
#pragma once

#include <glib.h>

// Calls function(job, context) for each job, and waits for all. A `thread_count` of 0 means
// parallel_get_thread_count().
void jobs_run(GPtrArray *jobs, GFunc function, void *context, int thread_count);
