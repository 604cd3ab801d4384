// The example SoC, built and mined on first use in each test program.
#pragma once

#define SMOKE_CONFIG (SOURCE_DIR "/configs/smoke.yaml")

const char *get_example_repository(void);
const char *get_example_dataset(void);

// Returns "KEY=VALUE" for a command line. The string is valid until exit.
const char *make_override(const char *key, const char *value);
