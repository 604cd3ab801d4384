// Serializes a NetflowModel as one safetensors file.
#pragma once

#include "models/netflow/netflow_model.h"

enum { NETFLOW_MAX_CLASSES = 256, NETFLOW_MAX_LAYER_WIDTH = 4096 };

Status netflow_file_write(const char *path, const NetflowModel *model);

// `path` is the model file or its run directory. Loads only the submodel for `kind`, the best
// classifier and the anomaly detector; NETFLOW_KIND_COUNT loads all submodels.
Status netflow_file_read(NetflowModel **out, Device *device, const char *path, NetflowKind kind);
