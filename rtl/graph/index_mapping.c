// Connected packed arrays are aligned at their right bounds. Unpacked arrays have equal sizes, so
// they are aligned at both bounds.
#include "rtl/graph/index_mapping.h"

// Returns `path` without its trailing range select, if any.
static SelectPath strip_slice(SelectPath path) {
    path.step_count -= path.is_slice;
    path.is_truncated = path.is_truncated && !path.is_slice;
    path.is_slice = false;
    return path;
}

uint32_t index_mapping_get_type(FoldContext *context, const SelectPath *path) {
    uint32_t type = fold_symbol_type(context, path->net);
    for (int i = 0; i < path->step_count; i++) {
        type = path->member_mask >> i & 1
                   ? fold_find_field(context, type, (uint32_t)path->steps[i].low)
                   : fold_get_type(context, type).element;
    }
    return type;
}

// Returns the bounds of the part of `type` that `path` selects; `path` may be NULL.
static ArrayBounds get_bounds(const FoldedType *type, const SelectPath *path) {
    ArrayBounds bounds = type->bounds;
    if (path && path->is_slice) {
        SelectStep slice = path->steps[path->step_count - 1];
        bounds.left = bounds.direction > 0 ? slice.high : slice.low;
        bounds.right = bounds.direction > 0 ? slice.low : slice.high;
        bounds.is_left_exact = bounds.is_right_exact = true;
        bounds.is_signed = false;
    }
    return bounds;
}

static bool have_equal_element_widths(const FoldContext *context, const FoldedType *a,
                                      const FoldedType *b) {
    FoldedType first = fold_get_type(context, a->element);
    FoldedType second = fold_get_type(context, b->element);
    return (a->element == b->element && a->element != TYPE_UNKNOWN) ||
           (first.is_width_exact && second.is_width_exact && first.width == second.width);
}

static bool have_equal_sizes(ArrayBounds a, ArrayBounds b) {
    return a.is_left_exact && a.is_right_exact && b.is_left_exact && b.is_right_exact &&
           ((int64_t)a.left - a.right) * a.direction == ((int64_t)b.left - b.right) * b.direction;
}

// Translates *step from the indices of `from` to those of `to`. Returns false if they are unknown.
static bool translate_step(SelectStep *step, ArrayBounds from, ArrayBounds to) {
    bool uses_right = from.is_right_exact && to.is_right_exact;
    bool uses_left = from.is_unpacked && from.is_left_exact && to.is_left_exact;
    if (!from.direction || !to.direction || from.is_unpacked != to.is_unpacked ||
        !(uses_right || uses_left) || (from.is_signed && !have_equal_sizes(from, to))) {
        return false;
    }
    if (step->low == INT32_MIN || step->high == INT32_MAX) {
        *step = SELECT_ANY_INDEX;
        return true;
    }
    int64_t sign = (int64_t)from.direction * to.direction;
    int64_t offset = uses_right ? to.right - sign * from.right : to.left - sign * from.left;
    int64_t first = CLAMP(offset + sign * step->low, INT32_MIN, INT32_MAX);
    int64_t last = CLAMP(offset + sign * step->high, INT32_MIN, INT32_MAX);
    *step = (SelectStep){(int32_t)MIN(first, last), (int32_t)MAX(first, last)};
    return true;
}

// Restricts `step` to the trailing range select of `path`, if any and if they overlap.
static SelectStep clip_to_slice(SelectStep step, const SelectPath *path) {
    if (!path || !path->is_slice) {
        return step;
    }
    SelectStep slice = path->steps[path->step_count - 1];
    SelectStep clipped = {MAX(step.low, slice.low), MIN(step.high, slice.high)};
    return clipped.low <= clipped.high ? clipped : slice;
}

SelectPath index_mapping_translate(FoldContext *context, const SelectPath *source,
                                   const SelectPath *from, const SelectPath *to) {
    SelectPath from_array = strip_slice(*from);
    SelectPath target = strip_slice(*to);
    int matched_count = 0;
    select_path_overlaps(&matched_count, source, &from_array);
    if (matched_count == source->step_count) {
        return *to;
    }
    uint32_t from_type = index_mapping_get_type(context, &from_array);
    uint32_t to_type = index_mapping_get_type(context, &target);
    int depth = matched_count;
    for (; depth < source->step_count && !(source->member_mask >> depth & 1); depth++) {
        const SelectPath *from_slice = depth == matched_count ? from : NULL;
        const SelectPath *to_slice = depth == matched_count ? to : NULL;
        FoldedType a = fold_get_type(context, from_type);
        FoldedType b = fold_get_type(context, to_type);
        SelectStep step = clip_to_slice(source->steps[depth], from_slice);
        if (!(a.bounds.is_unpacked || have_equal_element_widths(context, &a, &b)) ||
            !translate_step(&step, get_bounds(&a, from_slice), get_bounds(&b, to_slice))) {
            break;
        }
        select_path_add_step(&target, clip_to_slice(step, to_slice), false);
        from_type = a.element;
        to_type = b.element;
    }
    if (depth == matched_count && (from->is_slice || to->is_slice)) {
        return *to;
    }
    select_path_append_suffix(&target, source, depth);
    return target;
}

int64_t index_mapping_get_width(FoldContext *context, const SelectPath *path) {
    SelectPath array = strip_slice(*path);
    FoldedType type = fold_get_type(context, index_mapping_get_type(context, &array));
    int64_t count = 1;
    if (path->is_slice) {
        SelectStep slice = path->steps[array.step_count];
        count += (int64_t)slice.high - slice.low;
        type = fold_get_type(context, type.element);
    }
    return type.is_width_exact && !array.is_truncated ? count * type.width : 0;
}

bool index_mapping_select_bits(SelectPath *vector, FoldContext *context, int64_t offset,
                               int64_t width) {
    static const ArrayBounds from_zero = {.direction = 1, .is_right_exact = true};
    FoldedType type = fold_get_type(context, fold_symbol_type(context, vector->net));
    if (type.element != TYPE_BIT || type.bounds.is_signed || width >= INT32_MAX - offset) {
        return false;
    }
    SelectStep step = {(int32_t)offset, (int32_t)(offset + width - 1)};
    if (!translate_step(&step, from_zero, type.bounds)) {
        return false;
    }
    select_path_add_step(vector, step, false);
    vector->is_slice = vector->is_truncated = true;
    return true;
}
