// TF-IDF keywords of a request: enough to classify the change without storing its text.
#pragma once

#include "datasets/shards/dataset.h"

// The document frequency of each word in a dataset's requests.
typedef struct Keywords Keywords;

Keywords *keywords_new(const DatasetSummary *summary);
void keywords_free(Keywords *keywords);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keywords, keywords_free)

// Returns a JSON array of up to 12 lower-case words in alphabetical order: the words of `text` with
// the highest TF-IDF, among those that occur in at least three requests.
json_t *keywords_extract(const Keywords *keywords, const char *text);
