// The steps of site_evidence_new that score whole files.
#pragma once

#include "features/sites/site_evidence.h"

// Sets the word masks, and the scores before FILE_SCORE_TOTAL.
void file_scores_match(FileEvidence *file, const SiteIndex *index, const SiteQuery *query,
                       const IndexedSource *source);
// Sets FILE_SCORE_TOTAL from the other scores and the files' maxima, and propagates it one level up
// and down the instance hierarchy.
void file_scores_combine(FileEvidence *files, const SiteIndex *index);
