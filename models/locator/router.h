// The intent-aware router (section 4.2): predicts the weight of each view from the request.
#pragma once

#include "models/common/locator_config.h"
#include "runtime/layers.h"

typedef enum { VIEW_TEXT, VIEW_LOCAL, VIEW_GLOBAL, VIEW_COUNT } View;

typedef struct {
    RouterConfig config;
    Parameters *parameters;
    Linear hidden, output;
} Router;

Status router_new(Router *router, Device *device, RouterConfig config, int text_size);

// Converts one request's `cosines` [VIEW_COUNT, block_count] in place to the evidence of
// equation 6.
void router_prepare_evidence(float *cosines, const Router *router, int block_count);

// Maps `requests` [count, text_size] and `evidence` [count, VIEW_COUNT * block_count] to scores
// [count, block_count]. `dropout_keys` has one key per request, for training.
Tensor *router_forward(Tape *tape, const Router *router, Tensor *requests, const Tensor *evidence,
                       const uint32_t *dropout_keys);
