#include "features/sites/kind_cues.h"

static const char *const kind_words[ITEM_KIND_COUNT] = {
    [ITEM_MODULE] = "module package interface",
    [ITEM_INPUT] = "input port pin",
    [ITEM_OUTPUT] = "output port expose export",
    [ITEM_PORT] = "port interface modport",
    [ITEM_PARAMETER] = "parameter localparam param constant configurable option parameterize",
    [ITEM_DECLARATION] = "declare declaration wire width unused undeclared",
    [ITEM_TYPEDEF] = "typedef type enum struct",
    [ITEM_ENUM_MEMBER] = "enum encoding opcode state",
    [ITEM_FIELD] = "struct field",
    [ITEM_DEFINE] = "define macro constant",
    [ITEM_DIRECTIVE] = "include import ifdef ifndef guard timescale nettype",
    [ITEM_ASSIGN] = "assign assignment expression tie",
    [ITEM_BLOCKING] = "combinational latch default blocking",
    [ITEM_NONBLOCKING] = "flop register sequential nonblocking",
    [ITEM_ALWAYS] = "sensitivity initial async asynchronous synchronous edge",
    [ITEM_IF] = "condition check priority generate",
    [ITEM_ELSE] = "condition priority",
    [ITEM_CASE] = "case unique casez casex",
    [ITEM_CASE_ITEM] = "case default decode state",
    [ITEM_LOOP] = "loop generate genvar",
    [ITEM_INSTANCE] = "instance instantiate instantiation",
    [ITEM_CONNECTION] = "connect connection unconnected pass propagate hook wiring",
    [ITEM_FUNCTION] = "function task automatic",
    [ITEM_CALL] = "assert assertion sva cover print display message"};

static const char *const flag_words[CUE_FLAG_COUNT] = {
    [CUE_RESET] = "reset initialize uninitialized",
    [CUE_CLOCKED] = "flop register cycle delay pipeline",
    [CUE_CONDITIONAL] = "ifdef ifndef define macro",
    [CUE_VERIFICATION] = "formal simulation assert assertion rvfi coverage trace"};

static const char *const intent_words[INTENT_COUNT] = {
    "add new introduce insert",
    "support implement expose provide allow enable option",
    "missing forgot lack",
    "remove drop delete unused redundant",
    "fix bug wrong incorrect correct issue",
    "change update replace use instead rename modify switch",
    "move split merge simplify rework",
    "increase decrease reduce widen width size"};

static float find_salience(const SiteQuery *query, const char *words) {
    float salience = 0;
    for (Word word; words && word_scan_next(&word, &words, WORDS_SPLIT);) {
        uint64_t hash = terms_hash_stem(word);
        for (guint i = 0; i < query->all_words->len; i++) {
            const QueryWord *query_word = &g_array_index(query->all_words, QueryWord, i);
            salience = MAX(salience, query_word->stem.hash == hash ? query_word->salience : 0);
        }
    }
    return salience;
}

KindCues kind_cues_find(const SiteQuery *query) {
    KindCues cues;
    for (ItemKind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        cues.kinds[kind] = find_salience(query, kind_words[kind]);
    }
    for (FlagCue cue = 0; cue < CUE_FLAG_COUNT; cue++) {
        cues.flags[cue] = find_salience(query, flag_words[cue]);
    }
    for (int intent = 0; intent < INTENT_COUNT; intent++) {
        cues.intents[intent] = find_salience(query, intent_words[intent]);
    }
    return cues;
}
