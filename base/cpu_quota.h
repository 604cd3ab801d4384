// The CPU bandwidth limit of this process's cgroup, as set by `docker run --cpus` or Kubernetes.
#pragma once

// Returns the lowest quota of the cgroup (v1 or v2) and its ancestors, in CPUs, or INFINITY if
// there is none. `root` is the directory that contains proc/ and sys/: "/", except in tests.
double cpu_quota_read(const char *root);
