#include "features/anonymize.h"

#include <string.h>
#include <xxhash.h>

static constexpr int PLACEHOLDER_COUNT = 100000;

// IEEE 1800 keywords and preprocessor directive names.
static const char keywords[] =
    "accept_on alias always always_comb always_ff always_latch and assert assign assume automatic "
    "before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle "
    "checker class clocking cmos config const constraint context continue cover covergroup "
    "coverpoint cross deassign default define defparam design disable dist do edge else elsif end "
    "endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endif "
    "endinterface endmodule endpackage endprimitive endprogram endproperty endsequence endspecify "
    "endtable endtask enum event eventually expect export extends extern final first_match for "
    "force foreach forever fork forkjoin function generate genvar global highz0 highz1 if ifdef "
    "iff ifndef ifnone ignore_bins illegal_bins implements implies import incdir include initial "
    "inout input inside instance int integer interconnect interface intersect join join_any "
    "join_none large let liblist library local localparam logic longint macromodule matches "
    "medium modport module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 "
    "notif1 null or output package packed parameter pmos posedge primitive priority program "
    "property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure "
    "rand randc randcase randsequence rcmos real realtime ref reg reject_on release repeat "
    "restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime s_until "
    "s_until_with scalared sequence shortint shortreal showcancelled signed small soft solve "
    "specify specparam static string strong strong0 strong1 struct super supply0 supply1 "
    "sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit "
    "tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef undef union unique "
    "unique0 unsigned until until_with untyped use uwire var vectored virtual void wait "
    "wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor ";

static bool is_keyword(const char *word, size_t length) {
    static GHashTable *table = NULL;
    if (g_once_init_enter(&table)) {
        GHashTable *keyword_set = g_hash_table_new(g_str_hash, g_str_equal);
        g_autofree char **words = g_strsplit(keywords, " ", -1);
        for (char **next = words; *next; next++) {
            g_hash_table_add(keyword_set, *next);
        }
        g_once_init_leave(&table, keyword_set);
    }
    g_autofree char *copy = g_strndup(word, length);
    return g_hash_table_contains(table, copy);
}

static size_t get_word_length(const char *text) {
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] == '$') {
        length++;
    }
    return length;
}

// Each replace_* function appends the replacement for the token at `text` to `out`, and returns the
// token's length in bytes.

static size_t replace_name(GString *out, const char *text) {
    size_t length = *text == '\\' ? strcspn(text, " \t\n") : get_word_length(text);
    if (is_keyword(text, length)) {
        g_string_append_len(out, text, (gssize)length);
    } else {
        g_string_append_printf(out, "VAR_%d", (int)(XXH3_64bits(text, length) % PLACEHOLDER_COUNT));
    }
    return length;
}

static size_t replace_comment(GString *out, const char *text) {
    if (text[1] == '/') {
        return strcspn(text, "\n");
    }
    const char *terminator = strstr(text + 2, "*/");
    size_t length = terminator ? (size_t)(terminator + 2 - text) : strlen(text);
    g_string_append_c(out, ' ');
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\n') {
            g_string_append_c(out, '\n');
        }
    }
    return length;
}

static size_t replace_string(GString *out, const char *text) {
    size_t length = 1;
    while (text[length] && text[length] != '"' && text[length] != '\n') {
        length += text[length] == '\\' && text[length + 1] && text[length + 1] != '\n' ? 2 : 1;
    }
    g_string_append(out, "\"\"");
    return length + (text[length] == '"');
}

static size_t replace_token(GString *out, const char *text) {
    if (g_ascii_isalpha(*text) || *text == '_' || *text == '\\') {
        return replace_name(out, text);
    }
    if (text[0] == '/' && (text[1] == '/' || text[1] == '*')) {
        return replace_comment(out, text);
    }
    if (*text == '"') {
        return replace_string(out, text);
    }
    bool is_multicharacter = g_ascii_isdigit(*text) || *text == '$' || *text == '\''; // as in 8'hff
    size_t length = 1 + (is_multicharacter ? get_word_length(text + 1) : 0);
    g_string_append_len(out, text, (gssize)length);
    return length;
}

char *anonymize_text(const char *text) {
    GString *out = g_string_new(NULL);
    while (*text) {
        text += replace_token(out, text);
    }
    return g_string_free(out, FALSE);
}

void anonymize_dfg(Dfg *dfg, Design *owner) {
    DfgNode *nodes =
        design_adopt_memory(owner, g_memdup2(dfg->nodes, dfg->node_count * sizeof *nodes));
    for (uint32_t i = 0; i < dfg->node_count; i++) {
        uint32_t *name_hash = &nodes[i].name_hash;
        if (*name_hash && nodes[i].category !=
                              NODE_CONSTANT) { // a constant's name_hash is the hash of its digits
            *name_hash = MAX((uint32_t)XXH3_64bits(name_hash, sizeof *name_hash), 1);
        }
    }
    dfg->nodes = nodes;
}

void anonymize_design(Design *design) {
    for (uint32_t i = 0; i < design->block_count; i++) {
        Block *block = &design->blocks[i];
        block->file = design_adopt_memory(design, anonymize_text(block->file));
        block->module = design_adopt_memory(design, anonymize_text(block->module));
        block->template_path = NULL;
        if (block->text) {
            block->text = design_adopt_memory(design, anonymize_text(block->text));
            block->comment = "";
        }
        if (block->dfg.node_count > 0) {
            anonymize_dfg(&block->dfg, design);
        }
    }
}
