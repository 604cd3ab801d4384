// Recovers names and their positions from a file's tokens, since a circuit stores only hashes.
#pragma once

#include "trojan/circuit.h"

typedef struct SourceNames SourceNames;

SourceNames *source_names_new(void);
void source_names_free(SourceNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceNames, source_names_free)

// Returns the first token in `module` that spells `name`, which may be the module's own; NULL if
// there is none, as when a macro or an included file declares it. Indexes `file` on first use.
const RawToken *source_names_find_token(SourceNames *names, const LexedFile *file, NameHash module,
                                        NameHash name);

static inline NameHash token_compute_hash(const LexedFile *file, const RawToken *token) {
    return name_compute_hash(file->text + token->start, token->end - token->start);
}

// The caller frees the result.
static inline char *token_copy_text(const LexedFile *file, const RawToken *token) {
    return g_strndup(file->text + token->start, token->end - token->start);
}

// If `token`, which is not the last, starts a module, an interface or a package, returns its name.
const RawToken *token_find_module_name(const RawToken *token);
