// The limits of the CUDA graph cache, which the null backend of `rtlens bench host` also applies.
#pragma once

// When the cache is full, it evicts the keys that were seen only once. If it is still full, it
// evicts every graph, since a new stage does not replay the graphs of earlier stages.
enum { MAX_CACHED_GRAPHS = 1024 };

// During a capture, uploads of at most this size are coalesced into one transfer and one launch.
enum { MAX_COALESCED_UPLOAD_BYTES = 256 << 10 };
