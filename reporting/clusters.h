// K-means, principal component analysis and per-cluster keywords.
#pragma once

#include <glib.h>

enum { DIMENSION_COUNT = 3 }; // one per router view

typedef struct {
    double coordinates[DIMENSION_COUNT];
} Vector3;

// Runs k-means from many seeded k-means++ initializations and keeps the lowest inertia. Fills
// `labels`, [count], and `centroids`, [cluster_count]. Returns false if there are fewer distinct
// points than clusters.
bool clusters_run_kmeans(int *labels, Vector3 *centroids, int cluster_count, const Vector3 *points,
                         size_t count);

// Projects `points` onto their principal components, by descending variance, and fills the
// explained `variance_ratios`. Signs follow scikit-learn: a component's largest entry is positive.
void clusters_project_pca(Vector3 *projected, Vector3 *variance_ratios, const Vector3 *points,
                          size_t count);

typedef struct {
    const char *word; // borrowed
    double score;
} Keyword;

// Returns up to `max_keywords` Keywords, sorted by how much their mean TF-IDF in the texts of
// `cluster` exceeds that in the other texts. Each text is a NULL-terminated list of distinct words.
// TF-IDF uses scikit-learn's defaults.
GArray *clusters_extract_keywords(const GStrv *texts, const int *labels, size_t count, int cluster,
                                  guint max_keywords);
