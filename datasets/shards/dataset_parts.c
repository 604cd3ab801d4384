#include "datasets/shards/dataset_parts.h"

#include "datasets/shards/manifest.h"

void dataset_parts_clear(DatasetParts *dataset) {
    g_clear_pointer(&dataset->manifest, json_decref);
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        g_clear_pointer(&dataset->parts[part], dataset_close);
    }
}

Status dataset_parts_open(DatasetParts *dataset, const char *directory) {
    TRY(manifest_read(&dataset->manifest, directory));
    TRY(dataset_open(&dataset->parts[PART_BLOCKS], directory));
    return manifest_get_part(dataset->manifest, PART_SITES)
               ? dataset_open_sites(&dataset->parts[PART_SITES], directory)
               : STATUS_OK;
}

const DatasetSummary *dataset_parts_get_summary(const DatasetParts *dataset, DatasetPart part) {
    static const DatasetSummary empty_summary;
    return dataset->parts[part] ? dataset_get_summary(dataset->parts[part]) : &empty_summary;
}
