// Hashes of the requests that a model trained on. The model file stores them, so that any copy of
// it can report overlap with evaluation data.
#pragma once

#include "runtime/safetensors.h"

#define REQUEST_HASHES_TENSOR "trained_requests"

typedef struct {
    GHashTable *set;
    bool is_complete; // false if the model, or one that it fine-tuned, was saved without hashes
} RequestHashes;

RequestHashes request_hashes_new(void); // empty and complete
void request_hashes_clear(RequestHashes *hashes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RequestHashes, request_hashes_clear)

// Only 48 bits of `hash` are kept.
void request_hashes_add(RequestHashes *hashes, uint64_t hash);
bool request_hashes_contain(const RequestHashes *hashes, uint64_t hash);

// Returns the hashes in ascending order, each as two 24-bit integers, which fp32 holds exactly. The
// caller frees the tensor's values.
NamedTensor request_hashes_make_tensor(const RequestHashes *hashes);
// Adds the hashes in `file`, if it has any. Does not change is_complete.
Status request_hashes_read_tensor(RequestHashes *hashes, const Safetensors *file, const char *path);
