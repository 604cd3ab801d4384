#include "trojan/source_names.h"

struct SourceNames {
    GHashTable *files;  // the set of those indexed
    GHashTable *tokens; // by file, module and name
};

SourceNames *source_names_new(void) {
    SourceNames *names = g_new(SourceNames, 1);
    *names = (SourceNames){index_map_new(), index_map_new()};
    return names;
}

void source_names_free(SourceNames *names) {
    g_hash_table_unref(names->files);
    g_hash_table_unref(names->tokens);
    g_free(names);
}

const RawToken *token_find_module_name(const RawToken *token) {
    if (token->kind != TOKEN_ModuleKeyword && token->kind != TOKEN_MacromoduleKeyword &&
        token->kind != TOKEN_InterfaceKeyword && token->kind != TOKEN_PackageKeyword) {
        return NULL;
    }
    token += token[1].kind == TOKEN_AutomaticKeyword || token[1].kind == TOKEN_StaticKeyword;
    return token[1].kind == TOKEN_Identifier ? &token[1] : NULL;
}

static uint64_t make_key(const LexedFile *file, NameHash module, NameHash name) {
    return name_combine_hashes(name_combine_hashes((uintptr_t)file, module), name);
}

static void index_file(SourceNames *names, const LexedFile *file) {
    NameHash module = 0;
    for (guint i = 0; i + 1 < file->tokens->len; i++) {
        const RawToken *token = &g_array_index(file->tokens, RawToken, i);
        const RawToken *module_name = token_find_module_name(token);
        module = module_name ? token_compute_hash(file, module_name) : module;
        if (token->kind == TOKEN_Identifier) {
            uint64_t key = make_key(file, module, token_compute_hash(file, token));
            index_map_set(names->tokens, key, MIN(index_map_get(names->tokens, key), i));
        }
    }
}

const RawToken *source_names_find_token(SourceNames *names, const LexedFile *file, NameHash module,
                                        NameHash name) {
    if (g_hash_table_add(names->files, (void *)file)) {
        index_file(names, file);
    }
    uint32_t index = index_map_get(names->tokens, make_key(file, module, name));
    return index == NO_INDEX ? NULL : &g_array_index(file->tokens, RawToken, index);
}
