#include "features/sites/diff_features.h"

#include "rtl/design/text_scanner.h"

#include <math.h>
#include <stdlib.h>

// How a name relates to the change.
typedef enum {
    LINK_ADDED,
    LINK_REMOVED,
    LINK_KEPT,
    LINK_TARGET,   // a changed item defines it
    LINK_PREVIOUS, // the item before a change has it
    LINK_NEXT,
    LINK_ENCLOSING,
    LINK_PORTS_CHANGED,      // a module whose ports or parameters changed
    LINK_CONNECTION_CHANGED, // a module whose instance changed
    LINK_COUNT
} NameLink;

// The use that the change makes of a name that no other item has.
enum { USE_DECLARED = 1, USE_ASSIGNED = 2, USE_READ = 4, USE_COUNT = 8 };

enum { MAX_HEADER_ITEMS = 2000 };
enum { DISTANCE_FEATURE_COUNT = 10, ITEM_FEATURE_COUNT = ITEM_KIND_COUNT + 14 };
enum { FILE_FEATURE_COUNT = LINK_COUNT + ITEM_KIND_COUNT + USE_COUNT + 4 };
static_assert(FILE_FEATURE_COUNT + 4 * LINK_COUNT + 3 + DISTANCE_FEATURE_COUNT +
                  ITEM_FEATURE_COUNT ==
              DIFF_FEATURE_COUNT);

typedef struct {
    const SiteIndex *index;
    uint16_t *links;          // per name: a bit for each NameLink
    uint32_t *changed_counts; // per name: the changed items of the index that have it
    float *stem_weights;      // per stem: its scaled IDF, if an added or removed name has it
    const ChangedFile **changed_files; // per file, or NULL
    bool *has_new_ports;               // per name: it is a module that gained or lost a port
    bool changed_kinds[ITEM_KIND_COUNT], new_name_uses[USE_COUNT];
    uint32_t change_count, insertion_count;
} ChangeSummary;

#define FOR_EACH_MENTION(mention, file, item)                                                      \
    for (const Mention *(mention) = (file)->mentions + (file)->item_terms[item].first_mention;     \
         (mention) < (file)->mentions + (file)->item_terms[(item) + 1].first_mention; (mention)++)

static void *get_key(const SiteFile *file, const Mention *mention) {
    return GSIZE_TO_POINTER(file->names[mention->name].hash);
}

static void add_names(GHashTable *names, const SiteFile *file, uint32_t first, uint32_t end) {
    for (uint32_t item = first; item < end; item++) {
        FOR_EACH_MENTION(mention, file, item) {
            g_hash_table_add(names, get_key(file, mention));
        }
    }
}

GHashTable *diff_collect_names(const GArray *changed_files) {
    GHashTable *names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < changed_files->len; i++) {
        const ChangedFile *file = &g_array_index(changed_files, ChangedFile, i);
        for (guint j = 0; j < file->changes->len * DIFF_SIDE_COUNT; j++) {
            const ItemChange *change =
                &g_array_index(file->changes, ItemChange, j / DIFF_SIDE_COUNT);
            DiffSide side = j % DIFF_SIDE_COUNT;
            add_names(names, &file->versions[side], change->first[side], change->end[side]);
        }
    }
    return names;
}

static uint32_t find_name(const ChangeSummary *summary, const SiteFile *file,
                          const Mention *mention) {
    return site_index_find_term(summary->index->name_ids, file->names[mention->name].hash);
}

static void link_name(ChangeSummary *summary, const SiteFile *file, const Mention *mention,
                      NameLink link) {
    uint32_t name = find_name(summary, file, mention);
    if (name != SITE_INDEX_NOT_FOUND) {
        summary->links[name] |= 1U << link;
    }
}

// An `item` past the file's end has no names. Of a module or an instance, only the module's name
// gets the last two links.
static void link_item(ChangeSummary *summary, const SiteFile *file, uint32_t item, NameLink link) {
    if (item < file->sizes.item_count) {
        FOR_EACH_MENTION(mention, file, item) {
            link_name(summary, file, mention, link);
            if (link >= LINK_PORTS_CHANGED) {
                break;
            }
        }
    }
}

static void add_stems(ChangeSummary *summary, const SiteFile *file, const FileName *name) {
    for (uint32_t i = name->first_stem; i < name[1].first_stem; i++) {
        uint32_t stem =
            site_index_find_term(summary->index->stem_ids, file->stems[file->name_stems[i]].hash);
        if (stem != SITE_INDEX_NOT_FOUND) {
            summary->stem_weights[stem] = site_index_get_term(summary->index->stems, stem)->idf / 8;
        }
    }
}

static uint32_t find_first_name(const ChangeSummary *summary, const SiteFile *file, uint32_t item) {
    return item < file->sizes.item_count &&
                   file->item_terms[item].first_mention < file->item_terms[item + 1].first_mention
               ? find_name(summary, file, file->mentions + file->item_terms[item].first_mention)
               : SITE_INDEX_NOT_FOUND;
}

// Returns the module header above `item`, or ITEM_NO_PARENT.
static uint32_t find_module(const SiteFile *file, uint32_t item) {
    uint32_t module = item;
    while (module > 0 && item - module < MAX_HEADER_ITEMS &&
           file->items[module].kind != ITEM_MODULE) {
        module--;
    }
    return file->items[module].kind == ITEM_MODULE ? module : ITEM_NO_PARENT;
}

// Returns the instance that is or encloses `item`, or ITEM_NO_PARENT.
static uint32_t find_instance(const SiteFile *file, uint32_t item) {
    for (int depth = 0; item != ITEM_NO_PARENT && depth < 3;
         item = file->items[item].parent, depth++) {
        if (file->items[item].kind == ITEM_INSTANCE) {
            return item;
        }
    }
    return ITEM_NO_PARENT;
}

// `other_names` are those of the change's other side. `uses` maps each added name to its USE_ bits.
static void add_item(ChangeSummary *summary, GHashTable *uses, const ChangedFile *changed,
                     DiffSide side, uint32_t index, GHashTable *other_names) {
    const SiteFile *file = &changed->versions[side];
    const Item *item = &file->items[index];
    int definition =
        item->kind >= ITEM_INPUT && item->kind <= ITEM_DEFINE ? USE_DECLARED : USE_ASSIGNED;
    summary->changed_kinds[item->kind] = true;
    bool is_port =
        item->kind >= ITEM_INPUT && item->kind <= ITEM_PORT && !(item->flags & ITEM_IN_FUNCTION);
    bool renames_port = false;
    FOR_EACH_MENTION(mention, file, index) {
        bool is_kept = g_hash_table_contains(other_names, get_key(file, mention));
        link_name(summary, file, mention,
                  is_kept            ? LINK_KEPT
                  : side == DIFF_NEW ? LINK_ADDED
                                     : LINK_REMOVED);
        if (mention->is_defined) {
            link_name(summary, file, mention, LINK_TARGET);
        }
        renames_port |= !is_kept && is_port && mention->is_defined;
        if (!is_kept) {
            add_stems(summary, file, &file->names[mention->name]);
        }
        if (!is_kept && side == DIFF_NEW) {
            int use = (mention->is_read ? USE_READ : 0) | (mention->is_defined ? definition : 0);
            use |= GPOINTER_TO_INT(g_hash_table_lookup(uses, get_key(file, mention)));
            g_hash_table_insert(uses, get_key(file, mention), GINT_TO_POINTER(use));
        }
        if (side == changed->index_side) {
            summary->changed_counts[find_name(summary, file, mention)]++;
        }
    }
    link_item(summary, file, item->parent, LINK_ENCLOSING);
    link_item(summary, file, find_instance(file, index), LINK_CONNECTION_CHANGED);
    if (item->kind >= ITEM_INPUT && item->kind <= ITEM_PARAMETER) {
        link_item(summary, file, find_module(file, index), LINK_PORTS_CHANGED);
    }
    uint32_t module = renames_port ? find_first_name(summary, file, find_module(file, index))
                                   : SITE_INDEX_NOT_FOUND;
    if (module != SITE_INDEX_NOT_FOUND) {
        summary->has_new_ports[module] = true;
    }
}

static void add_change(ChangeSummary *summary, GHashTable *uses, const ChangedFile *changed,
                       const ItemChange *change) {
    for (DiffSide side = 0; side < DIFF_SIDE_COUNT; side++) {
        g_autoptr(GHashTable) other_names = g_hash_table_new(NULL, NULL);
        add_names(other_names, &changed->versions[!side], change->first[!side], change->end[!side]);
        for (uint32_t item = change->first[side]; item < change->end[side]; item++) {
            add_item(summary, uses, changed, side, item, other_names);
        }
    }
    link_item(summary, &changed->versions[DIFF_OLD], change->first[DIFF_OLD] - 1, LINK_PREVIOUS);
    link_item(summary, &changed->versions[DIFF_OLD], change->end[DIFF_OLD], LINK_NEXT);
    summary->change_count++;
    summary->insertion_count += change->first[DIFF_OLD] == change->end[DIFF_OLD];
}

// The number of unchanged items that have `name`.
static uint32_t count_items(const ChangeSummary *summary, uint32_t name) {
    uint32_t count = site_index_get_term(summary->index->names, name)->item_count;
    return count - MIN(count, summary->changed_counts[name]);
}

static void summarize_changes(ChangeSummary *summary, const GArray *changed_files) {
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < changed_files->len; i++) {
        const ChangedFile *file = &g_array_index(changed_files, ChangedFile, i);
        summary->changed_files[file->file] =
            file->changes->len ? file : summary->changed_files[file->file];
        for (guint j = 0; j < file->changes->len; j++) {
            add_change(summary, uses, file, &g_array_index(file->changes, ItemChange, j));
        }
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, uses);
    for (void *hash, *use; g_hash_table_iter_next(&iterator, &hash, &use);) {
        uint32_t name = site_index_find_term(summary->index->name_ids, GPOINTER_TO_SIZE(hash));
        summary->new_name_uses[GPOINTER_TO_INT(use)] |=
            name == SITE_INDEX_NOT_FOUND || count_items(summary, name) == 0;
    }
}

// Adds the weight of `name`, which is greater if it is rare, to each of its links in `sums`.
static void add_link_weights(float *sums, const ChangeSummary *summary, uint32_t name) {
    for (int link = 0; summary->links[name] >> link; link++) {
        sums[link] += (float)(summary->links[name] >> link & 1) /
                      sqrtf((float)MAX(count_items(summary, name), 1));
    }
}

static float *append_logs(float *out, const float *values, int count) {
    for (int i = 0; i < count; i++) {
        *out++ = values[i] > 0 ? log1pf(4 * values[i]) : 0;
    }
    return out;
}

static float *append_name_features(float *out, DiffRow *row, const ChangeSummary *summary,
                                   uint32_t index) {
    const IndexedSource *source = &summary->index->files[row->file];
    const SiteFile *file = &source->content;
    float sums[4][LINK_COUNT] = {
        0}; // of the names that it defines, that it reads, and of two parents'
    float stem_score = 0;
    float name_count = 0;
    float changed_count = 0;
    FOR_EACH_MENTION(mention, file, index) {
        uint32_t name = source->name_ids[mention->name];
        add_link_weights(sums[!mention->is_defined], summary, name);
        bool is_changed = summary->links[name] & ((1U << LINK_TARGET) - 1);
        row->shared_idf += is_changed ? site_index_get_term(summary->index->names, name)->idf : 0;
        changed_count += is_changed ? 1 : 0;
        name_count++;
        float score = 0;
        for (uint32_t i = file->names[mention->name].first_stem;
             i < file->names[mention->name + 1].first_stem; i++) {
            score += summary->stem_weights[source->stem_ids[file->name_stems[i]]];
        }
        stem_score = MAX(stem_score, score);
    }
    uint32_t parent = file->items[index].parent;
    for (int level = 2; level < 4 && parent != ITEM_NO_PARENT;
         level++, parent = file->items[parent].parent) {
        FOR_EACH_MENTION(mention, file, parent) {
            add_link_weights(sums[level], summary, source->name_ids[mention->name]);
        }
    }
    for (int i = 0; i < 4; i++) {
        out = append_logs(out, sums[i], LINK_COUNT);
    }
    *out++ = MIN(stem_score, 3);
    *out++ = changed_count / MAX(name_count, 1);
    *out++ = log1pf(name_count);
    return out;
}

// `next` is the first change that does not end before the item.
static float *append_distance_features(float *out, DiffRow *row, const ChangedFile *changed,
                                       guint next, uint32_t index) {
    const SiteFile *file = &changed->versions[changed->index_side];
    const Item *item = &file->items[index];
    for (int is_after = 0; is_after < 2; is_after++, out += DISTANCE_FEATURE_COUNT / 2) {
        if (is_after ? next == 0 : next == changed->changes->len) {
            continue;
        }
        const ItemChange *change = &g_array_index(changed->changes, ItemChange, next - is_after);
        int64_t edge = is_after ? (int64_t)change->end[changed->index_side] - 1
                                : change->first[changed->index_side];
        int64_t distance = MAX(labs(edge - index), 1);
        const Item *nearest = &file->items[CLAMP(edge, 0, file->sizes.item_count - 1)];
        row->distance = MIN(row->distance, labs((long)item->first_line - nearest->first_line));
        out[0] = 1 / (1 + logf((float)distance));
        out[1] = distance == 1;
        out[2] = 1 / (1 + (float)distance / 8);
        out[3] = nearest->parent == item->parent && item->depth > 0;
        out[4] = nearest->kind == item->kind;
    }
    return out;
}

static void append_item_features(float *out, const ChangeSummary *summary, const SiteFile *file,
                                 uint32_t index) {
    const Item *item = &file->items[index];
    const Item *next = index + 1 < file->sizes.item_count ? item + 1 : NULL;
    out[item->kind] = 1;
    out += ITEM_KIND_COUNT;
    for (int bit = 0; bit < 8; bit++) {
        *out++ = (float)(item->flags >> bit & 1);
    }
    *out++ = !next || next->kind != item->kind;
    *out++ = !next || next->parent != item->parent;
    *out++ = !next || next->flags & ITEM_STARTS_PARAGRAPH;
    *out++ = summary->changed_kinds[item->kind];
    *out++ = log1pf((float)(item->last_line - item->first_line));
    *out = log1pf(file->item_terms[index].shape[SHAPE_LOGIC_OPERATORS]);
}

// Returns false if the file shares no name with the change.
static bool fill_file_features(float *out, const ChangeSummary *summary, uint32_t file) {
    const IndexedSource *source = &summary->index->files[file];
    float sums[LINK_COUNT] = {0};
    bool is_related = summary->changed_files[file];
    for (uint32_t i = 0; i < source->content.sizes.name_count; i++) {
        uint32_t name = source->name_ids[i];
        if (summary->links[name] && count_items(summary, name) > 0) {
            add_link_weights(sums, summary, name);
            is_related = true;
        }
    }
    out = append_logs(out, sums, LINK_COUNT);
    for (int kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        *out++ = summary->changed_kinds[kind] ? 0.5f : 0;
    }
    for (int use = 0; use < USE_COUNT; use++) {
        *out++ = summary->new_name_uses[use];
    }
    *out++ = summary->changed_files[file] != NULL;
    *out++ = log1pf((float)source->content.sizes.item_count) / 4;
    *out++ = logf((float)MIN(summary->change_count, 30)) / 2;
    *out = (float)summary->insertion_count / (float)summary->change_count;
    return is_related;
}

// Returns the last connection of the instance `item` if it is stale, otherwise ITEM_NO_PARENT.
// `next_changed` is the first later item that a change touches.
static uint32_t find_stale_connection(const ChangeSummary *summary, const SiteFile *file,
                                      uint32_t item, uint32_t next_changed) {
    uint32_t module = find_first_name(summary, file, item);
    if (module == SITE_INDEX_NOT_FOUND || !summary->has_new_ports[module]) {
        return ITEM_NO_PARENT;
    }
    uint32_t last = item;
    for (uint32_t i = item + 1; i < file->sizes.item_count && find_instance(file, i) == item; i++) {
        last = file->items[i].kind == ITEM_CONNECTION ? i : last;
    }
    return next_changed <= last + (last > item) ? ITEM_NO_PARENT : last;
}

static void visit_file(const ChangeSummary *summary, uint32_t file, DiffRowVisitor visit,
                       void *state) {
    DiffRow file_row = {.file = file, .distance = UINT32_MAX};
    const IndexedSource *source = &summary->index->files[file];
    const ChangedFile *changed = summary->changed_files[file];
    const ItemChange *changes = changed ? (const ItemChange *)changed->changes->data : NULL;
    bool is_related = fill_file_features(file_row.features, summary, file);
    uint32_t stale_connection = ITEM_NO_PARENT;
    for (uint32_t i = 0, next = 0; is_related && i < source->content.sizes.item_count; i++) {
        while (changed && next < changed->changes->len &&
               changes[next].end[changed->index_side] <= i) {
            next++;
        }
        if (changed && next < changed->changes->len &&
            changes[next].first[changed->index_side] <= i) {
            continue;
        }
        if (source->content.items[i].kind == ITEM_INSTANCE) {
            bool has_next = changed && next < changed->changes->len;
            stale_connection = find_stale_connection(
                summary, &source->content, i,
                has_next ? changes[next].first[changed->index_side] : UINT32_MAX);
        }
        DiffRow row = file_row;
        row.ends_stale_instance = i == stale_connection;
        row.item = source->first_item + i;
        float *out = append_name_features(row.features + FILE_FEATURE_COUNT, &row, summary, i);
        out = changed ? append_distance_features(out, &row, changed, next, i)
                      : out + DISTANCE_FEATURE_COUNT;
        append_item_features(out, summary, &source->content, i);
        visit(state, &row);
    }
}

void diff_visit_rows(const SiteIndex *index, const GArray *changed_files, DiffRowVisitor visit,
                     void *state) {
    g_autofree uint16_t *links = g_new0(uint16_t, index->names->len);
    g_autofree uint32_t *changed_counts = g_new0(uint32_t, index->names->len);
    g_autofree float *stem_weights = g_new0(float, index->stems->len);
    g_autofree const ChangedFile **by_file = g_new0(const ChangedFile *, index->file_count);
    g_autofree bool *has_new_ports = g_new0(bool, index->names->len);
    ChangeSummary summary = {index,        links,   changed_counts,
                             stem_weights, by_file, .has_new_ports = has_new_ports};
    summarize_changes(&summary, changed_files);
    for (uint32_t file = 0; summary.change_count > 0 && file < index->file_count; file++) {
        visit_file(&summary, file, visit, state);
    }
}
