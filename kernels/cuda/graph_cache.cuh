// CUDA graphs. While `is_capturing`, launches are deferred and their arguments appended to `key`. A
// graph is replayed only for a byte-identical key, so a replay is never stale.
#pragma once

#include <cuda_runtime.h>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

struct GraphCache {
    bool is_capturing;
    std::string key; // the deferred launches' functions and arguments
    std::vector<std::function<void()>> work;
    std::function<void()> issue_uploads; // if set, runs before the deferred work
    std::unordered_map<std::string, cudaGraphExec_t> graphs; // NULL for a key seen only once
};
