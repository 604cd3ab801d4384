// The LLM prompt for a commit message, and the parser of the reply.
#pragma once

#include "base/json.h"

typedef enum { LABEL_FUNCTIONAL, LABEL_NON_FUNCTIONAL, LABEL_UNCLEAR } ChangeLabel;
extern const char *const change_label_names[]; // NULL-terminated

typedef enum {
    FIELD_RATIONALE,
    FIELD_CONTEXT,
    FIELD_INTENTION,
    FIELD_OLD_BEHAVIOR,
    FIELD_NEW_BEHAVIOR,
    FIELD_COUNT
} TextField;
extern const char *const text_field_names[];

// The paper's ΔSpec.
typedef struct {
    ChangeLabel label;
    double confidence;
    char *texts[FIELD_COUNT]; // UTF-8 on one line
    bool was_repaired;        // the reply deviated from the schema
} Specification;

void specification_clear(Specification *specification);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Specification, specification_clear)

extern const char prompt_instructions[];
json_t *prompt_build_schema(void);

// Appendix C.2's first check. Returns false unless every key has a valid value after minor repairs.
// The caller clears `out` in either case.
bool prompt_parse_reply(Specification *out, const char *reply);
