// Converts between the config.json of transformers and a TextEncoderConfig.
#pragma once

#include "base/json.h"
#include "models/text/pretrained.h"

// Sets the architecture in `config`, and the name_prefix and first_position of `pretrained`. An
// architecture or option that is not implemented is an error that names it.
Status hf_config_read(Pretrained *pretrained, TextEncoderConfig *config, const char *path);
json_t *hf_config_build(const TextEncoderConfig *config);
