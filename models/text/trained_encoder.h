// The text encoder of a model from `rtlens train`, as a pretrained encoder.
#pragma once

#include "models/text/pretrained.h"

// pretrained_open, for a `model` that pretrained_is_trained_model accepts. A LoRA adapter is merged
// into its base.
Status trained_encoder_read(Pretrained *pretrained, TextEncoderConfig *config, const char *model);
