// Exports a trained text encoder as a sentence-transformers directory.
#pragma once

#include "base/error.h"

// `model` is as for pretrained_open. Only files of an earlier export in `directory` are replaced.
Status sentence_export_encoder(const char *directory, const char *model);
