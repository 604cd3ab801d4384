#include "inference/scan_changes.h"

#include "trojan/source_names.h"

const char *const change_kind_names[] = {"path", "port", "state", "constant"};

typedef struct {
    GArray *changes;
    const Circuit *circuit;
    const TrustedVersion *trusted;
    SourceNames *names;
} ChangeLister;

typedef struct {
    const LoadedFile *file;
    const RawToken *token; // NULL if a macro makes the name
} NameLocation;

// Looks in the declaring file, then in the files that it includes.
static NameLocation locate_name(const ChangeLister *lister, const Declaration *declaration,
                                NameHash name) {
    const GPtrArray *inputs = declaration->file->inputs;
    for (guint i = 0; i < inputs->len; i++) {
        const LoadedFile *file = inputs->pdata[i];
        const RawToken *token =
            source_names_find_token(lister->names, file->lexed, declaration->module, name);
        token =
            token || i == 0 ? token : source_names_find_token(lister->names, file->lexed, 0, name);
        if (token) {
            return (NameLocation){file, token};
        }
    }
    return (NameLocation){declaration->file, NULL};
}

static char *copy_name(const ChangeLister *lister, const Declaration *declaration, NameHash name) {
    NameLocation location = locate_name(lister, declaration, name);
    return location.token ? token_copy_text(location.file->lexed, location.token)
                          : g_strdup("(named by a macro)");
}

// Returns a text such as "key (128 bits)".
static char *describe_signal(const ChangeLister *lister, const Declaration *declaration) {
    g_autofree char *name = copy_name(lister, declaration, declaration->name);
    return declaration->width > 1 ? g_strdup_printf("%s (%u bits)", name, declaration->width)
                                  : g_steal_pointer(&name);
}

// Takes ownership of `description`.
static ScanChange make_change(const ChangeLister *lister, ChangeKind kind,
                              const Declaration *declaration, char *description) {
    NameLocation location = locate_name(lister, declaration, declaration->name);
    return (ScanChange){
        kind, location.file->source.path,
        location.token ? lexed_file_get_line(location.file->lexed, location.token->start) : 1,
        copy_name(lister, declaration, declaration->module), description};
}

static void add_path(const ChangeLister *lister, const NewPath *path) {
    static const char *const manners[] = {"unchanged", "through one XOR or addition",
                                          "through arithmetic"};
    g_autofree char *source = describe_signal(lister, path->source);
    g_autofree char *output = describe_signal(lister, path->output);
    bool is_input = path->source->is_open && path->source->category != NODE_OUTPUT &&
                    !path->source->is_register;
    ScanChange change =
        make_change(lister, CHANGE_PATH, path->output,
                    g_strdup_printf("%s %s reaches output %s %s", is_input ? "input" : "register",
                                    source, output, manners[path->mixing]));
    if (path->cell) {
        change.file = circuit_get_block(lister->circuit, path->cell)->block.file;
        change.line = circuit_get_cell(lister->circuit, path->cell)->line;
    }
    array_push(lister->changes, &change);
}

static void add_declarations(const ChangeLister *lister, ChangeKind kind) {
    static const char *const directions[] = {
        [NODE_INPUT] = "input", [NODE_OUTPUT] = "output", [NODE_INOUT] = "inout"};
    const GArray *declarations = lister->circuit->declarations;
    g_autoptr(GHashTable) seen = index_map_new(); // each instance repeats them
    for (guint i = 0; i < declarations->len; i++) {
        const Declaration *declaration = &g_array_index(declarations, Declaration, i);
        const Declaration *old = trusted_version_find_declaration(lister->trusted, declaration);
        bool is_port = declaration->category >= NODE_INPUT && declaration->category <= NODE_INOUT;
        bool is_wider = old && old->width && declaration->width > old->width;
        bool is_new = kind == CHANGE_PORT
                          ? is_port && (!old || old->category != declaration->category || is_wider)
                          : declaration->is_register && (!old || !old->is_register || is_wider);
        if (is_new && g_hash_table_add(seen, GSIZE_TO_POINTER(name_combine_hashes(
                                                 declaration->module, declaration->name)))) {
            g_autofree char *signal = describe_signal(lister, declaration);
            ScanChange change = make_change(
                lister, kind, declaration,
                g_strdup_printf(
                    "%s %s%s", kind == CHANGE_PORT ? directions[declaration->category] : "register",
                    signal, is_wider ? ", now wider" : ""));
            array_push(lister->changes, &change);
        }
    }
}

static bool is_literal_part(const RawToken *token) {
    return token->kind == TOKEN_IntegerBase || token[-1].kind == TOKEN_IntegerBase ||
           (token->start == token[-1].end &&
            (token->kind == TOKEN_Identifier || token->kind == TOKEN_IntegerLiteral ||
             token->kind == TOKEN_RealLiteral || token->kind == TOKEN_TimeLiteral ||
             token->kind == TOKEN_Question));
}

// Returns the token after the number that starts at `token`, and sets `text` to its canonical
// spelling.
static const RawToken *read_literal(GString *text, const LexedFile *file, const RawToken *token) {
    g_string_truncate(text, 0);
    bool has_base = false;
    do {
        has_base |= token->kind == TOKEN_IntegerBase;
        for (const char *next = file->text + token->start; next < file->text + token->end; next++) {
            g_string_append_len(text, &(char){g_ascii_tolower(*next)}, *next != '_');
        }
        token++;
    } while (token->kind != TOKEN_EndOfFile &&
             (has_base ? is_literal_part(token) : token->kind == TOKEN_IntegerBase));
    return token;
}

// Adds the numbers of each module of `file` to `literals`; with `changes`, lists those that are
// new. Tokens also show the values of parameters and macros, and code that is never lowered.
static void add_literals(GHashTable *literals, const LoadedFile *file, GArray *changes) {
    const LexedFile *lexed = file->lexed;
    const RawToken *module = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const RawToken *token = &g_array_index(lexed->tokens, RawToken, 0);
         token->kind != TOKEN_EndOfFile;) {
        module = token_find_module_name(token) ? token_find_module_name(token) : module;
        if (token->kind != TOKEN_IntegerLiteral && token->kind != TOKEN_IntegerBase) {
            token++;
            continue;
        }
        uint32_t start = token->start;
        token = read_literal(text, lexed, token);
        uint64_t key = name_combine_hashes(module ? token_compute_hash(lexed, module) : 0,
                                           name_compute_hash(text->str, text->len));
        if (g_hash_table_add(literals, GSIZE_TO_POINTER(key)) && changes) {
            array_push(changes,
                       &(ScanChange){CHANGE_CONSTANT, file->source.path,
                                     lexed_file_get_line(lexed, start),
                                     module ? token_copy_text(lexed, module) : g_strdup(""),
                                     g_strdup(text->str)});
        }
    }
}

static void add_constants(const ChangeLister *lister) {
    g_autoptr(GHashTable) literals = index_map_new();
    const Circuit *versions[] = {lister->trusted->circuit, lister->circuit};
    for (int version = 0; version < 2; version++) {
        for (guint i = 0; i < versions[version]->files->len; i++) {
            add_literals(literals, versions[version]->files->pdata[i],
                         version ? lister->changes : NULL);
        }
    }
}

static void clear_change(void *data) {
    ScanChange *change = data;
    g_free(change->module);
    g_free(change->description);
}

GArray *scan_list_changes(const Circuit *circuit, const TrustedVersion *trusted,
                          const GArray *paths) {
    g_autoptr(SourceNames) names = source_names_new();
    ChangeLister lister = {ARRAY_NEW(ScanChange), circuit, trusted, names};
    g_array_set_clear_func(lister.changes, clear_change);
    for (guint i = 0; i < paths->len; i++) {
        add_path(&lister, &g_array_index(paths, NewPath, i));
    }
    add_declarations(&lister, CHANGE_PORT);
    add_declarations(&lister, CHANGE_STATE);
    add_constants(&lister);
    return lister.changes;
}
