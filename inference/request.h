// Normalizes a typed or pasted request to the format of the training data.
#pragma once

#include "base/error.h"
#include "features/sites/site_index.h"
#include "rtl/design/design.h"

typedef struct RequestParser RequestParser;

RequestParser *request_parser_new(void);
void request_parser_free(RequestParser *parser);

// An RTL line range that a request refers to, as in "uart_rx.sv:40".
typedef struct {
    char *path;
    uint32_t first_line, last_line;
} Citation;

// Returns the number of trailing path components in common. Paths in a log have a different root
// from the design's.
int citation_match_path(const Citation *citation, const char *path);

typedef struct {
    char *text; // cleaned like a mined commit message, and stripped of issue template boilerplate
    GArray *citations;  // of Citation
    GArray *file_names; // of Citation, without lines: every RTL file that the request mentions
} ParsedRequest;

Status request_parse(ParsedRequest *out, const RequestParser *parser, const char *request);
void parsed_request_clear(ParsedRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ParsedRequest, parsed_request_clear)

// Returns the citations' bonus to each block's log-odds, or NULL if no citation overlaps a block.
// The caller frees the result.
float *request_compute_citation_bonuses(const ParsedRequest *request, const Design *design);

// Returns the design-wide indices (uint32_t) of the items that the citations overlap, ascending.
GArray *request_find_cited_items(const ParsedRequest *request, const SiteIndex *index);
