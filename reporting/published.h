// The RTLocating paper's published results (configs/paper/published.yaml), and helpers shared by
// the paper*.c files, which compare our results with them.
#pragma once

#include "base/config/yaml_tree.h"
#include "reporting/locator.h"

typedef struct {
    Document *document;
    const DatasetScores *dataset_scores;
    const YamlTree *published;
    const json_t *statistics; // statistics.json of the dataset, or NULL
} PaperContext;

Status published_read(YamlTree **out);

// Adds the causes as a note, if a row of the filled `table` was not run.
void published_explain_not_run(Table *table, const PaperContext *paper);

// These accept a NULL node, and return NULL or NaN for a missing value.
const YamlTree *published_get_value(const YamlTree *map, const char *key);
const YamlTree *published_get_item(const YamlTree *list, guint index);
const YamlTree *published_get_next_item(const YamlTree *list, const YamlTree *item);
const char *published_get_string(const YamlTree *map, const char *key);
double published_get_number(const YamlTree *scalar);

// NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared here
#define PUBLISHED_FOREACH(entry, list)                                                             \
    for (const YamlTree *entry##_list = (list), *entry = published_get_item(entry##_list, 0);      \
         entry; entry = published_get_next_item(entry##_list, entry))
// NOLINTEND(bugprone-macro-parentheses)

// Adds a cell for each of the first `count` of `values`, with the paper's number of decimals.
void published_add_values(Table *table, const YamlTree *values, guint count);
// Starts a row with `label` and its source: "paper" for ROW_PUBLISHED, otherwise "ours".
void published_start_row(Table *table, const char *label, RowStyle style);

// Returns the test scores for `reference`, which is NAME/RANKER or NAME/RANKER/anonymised.
const RankerScores *published_find_scores(const PaperContext *paper, const char *reference);

// Declared in the paper's order.
void paper_add_claims(const PaperContext *paper);
void paper_add_ip_sizes(const PaperContext *paper);         // Table 1
void paper_add_retrieval(const PaperContext *paper);        // Table 2
void paper_add_ablations(const PaperContext *paper);        // Figure 3
void paper_add_anonymization(const PaperContext *paper);    // Figure 5
void paper_add_ip_categories(const PaperContext *paper);    // Table 5
void paper_add_graph_statistics(const PaperContext *paper); // Tables 7 and 8
