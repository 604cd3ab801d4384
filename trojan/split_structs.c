// Makes each assigned member of a struct or an interface a signal of its own.
#include "trojan/rewrite.h"

enum { MAX_NESTING_DEPTH = 3, MAX_WHOLE_DRIVES = 8 };

static uint64_t make_member_key(uint32_t parent, NameHash name) {
    return (uint64_t)parent << 32 | (uint32_t)name;
}

// Returns the drives of `parent` that assign more than one member, or NULL if there are too many.
static GArray *list_whole_drives(const Circuit *circuit, uint32_t parent) {
    g_autoptr(GArray) drives = ARRAY_NEW(uint32_t);
    FOR_EACH_OPERAND(drive, circuit, parent) {
        if (!circuit_get_cell(circuit, drive)->is_member &&
            circuit_get_operand(circuit, drive, 1) != parent) {
            array_push(drives, &drive);
        }
    }
    return drives->len <= MAX_WHOLE_DRIVES ? g_steal_pointer(&drives) : NULL;
}

static void copy_whole_drive(Rewriter *rewriter, uint32_t drive, uint32_t member) {
    const Circuit *circuit = rewriter->circuit;
    uint32_t operands[] = {circuit_get_operand(circuit, drive, 0),
                           circuit_get_operand(circuit, drive, 1)};
    const Cell *value = circuit_get_cell(circuit, operands[1]);
    if (!(value->is_known && value->value == 0)) {
        bool is_constant = value->type == CELL_CONSTANT;
        Cell access = {.name = circuit_get_cell(circuit, member)->name,
                       .width = circuit_get_cell(circuit, member)->width,
                       .type = is_constant ? CELL_CONSTANT : OPERATOR_MEMBER_ACCESS};
        operands[1] = rewriter_add_cell(rewriter, drive, access, &operands[1], !is_constant);
    }
    Cell copy = *circuit_get_cell(circuit, drive);
    copy.target = member;
    copy.value = 0;
    copy.is_partial = copy.is_register_load = false;
    rewriter_add_cell(rewriter, drive, copy, operands, 2);
}

static void split_struct(Rewriter *rewriter, GHashTable *members, GArray *split_members,
                         uint32_t parent) {
    const Circuit *circuit = rewriter->circuit;
    g_autoptr(GArray) whole_drives = list_whole_drives(circuit, parent);
    FOR_EACH_OPERAND(drive, circuit, parent) {
        if (!circuit_get_cell(circuit, drive)->is_member) {
            continue;
        }
        uint32_t member = circuit_get_operand(circuit, drive, 1);
        uint64_t key = make_member_key(parent, circuit_get_cell(circuit, member)->name);
        uint32_t namesake = index_map_get(members, key);
        circuit_get_cell(circuit, drive)->is_member = false;
        array_push(split_members, &member);
        if (namesake != NO_INDEX &&
            namesake != member) { // assigned under another name of the struct
            circuit_get_cell(circuit, drive)->is_merged = true;
            rewriter_merge_cell(rewriter, member, namesake);
        } else if (whole_drives) {
            index_map_set(members, key, member);
            circuit_get_cell(circuit, parent)->is_split =
                circuit_get_cell(circuit, member)->is_split = true;
            circuit_get_cell(circuit, member)->is_registered |=
                circuit_get_cell(circuit, parent)->is_registered;
            FOR_EACH_IN_SPAN(whole_drive, whole_drives, ((Span){0, whole_drives->len})) {
                copy_whole_drive(rewriter, whole_drive, member);
            }
        }
    }
}

static bool has_member_drive(const Circuit *circuit, uint32_t signal) {
    FOR_EACH_OPERAND(drive, circuit, signal) {
        if (circuit_get_cell(circuit, drive)->is_member) {
            return true;
        }
    }
    return false;
}

// Splits the structs that are not members of one that is still whole.
static bool split_outermost_structs(Rewriter *rewriter, GHashTable *members) {
    const Circuit *circuit = rewriter->circuit;
    g_autoptr(GArray) split_members = ARRAY_NEW(uint32_t);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        if (circuit_is_in_use(circuit, i, CELL_SIGNAL) &&
            !circuit_get_cell(circuit, i)->is_member && has_member_drive(circuit, i)) {
            split_struct(rewriter, members, split_members, i);
        }
    }
    if (split_members->len == 0) {
        return false;
    }
    FOR_EACH_IN_SPAN(member, split_members, ((Span){0, split_members->len})) {
        circuit_get_cell(circuit, member)->is_member = false;
    }
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        if (circuit_is_in_use(circuit, i, OPERATOR_MEMBER_ACCESS)) {
            uint32_t parent = circuit_strip_selects(circuit, circuit_get_operand(circuit, i, 0));
            uint32_t member =
                index_map_get(members, make_member_key(parent, circuit_get_cell(circuit, i)->name));
            if (member != NO_INDEX) {
                rewriter_merge_cell(rewriter, i, member);
            }
        }
    }
    rewriter_commit(rewriter);
    return true;
}

bool split_structs(Rewriter *rewriter) {
    g_autoptr(GHashTable) members = index_map_new();
    int depth = 0;
    while (depth < MAX_NESTING_DEPTH && split_outermost_structs(rewriter, members)) {
        depth++;
    }
    return depth > 0;
}
