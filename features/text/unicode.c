// utf8proc, restricted to what Hugging Face's tables contain. The ranges are where tokenizers 0.23
// and Unicode 17 differ, merged across unaffected characters; tests/peers/compare_tokenizer.py
// checks every code point.
#include "features/text/unicode.h"

#include <glib.h>
#include <stdlib.h>

typedef struct {
    int32_t first, last;
} CodePointRange;

// Marks, punctuation and format characters that are newer than Hugging Face's category table.
static const CodePointRange uncategorized[] = {
    {0x61d, 0x61d},     {0x7fd, 0x7fd},     {0x890, 0x8e2},     {0x9fd, 0x9fe},
    {0xa76, 0xa76},     {0xafa, 0xaff},     {0xb55, 0xb55},     {0xc04, 0xc3c},
    {0xc77, 0xc77},     {0xc84, 0xc84},     {0xd00, 0xd00},     {0xd3b, 0xd3c},
    {0xd81, 0xd81},     {0xeba, 0xeba},     {0xece, 0xece},     {0x180f, 0x1886},
    {0x1abf, 0x1aeb},   {0x1b4e, 0x1b4f},   {0x1b7d, 0x1b7f},   {0x1df6, 0x1dfb},
    {0x2e43, 0x2e5d},   {0xa82c, 0xa82c},   {0xa8c5, 0xa8c5},   {0xa8ff, 0xa8ff},
    {0xa9bd, 0xa9bd},   {0x10d24, 0x10f89}, {0x11070, 0x11074}, {0x110c2, 0x110cd},
    {0x111c9, 0x111c9}, {0x111cf, 0x111cf}, {0x1123e, 0x11241}, {0x1133b, 0x1133b},
    {0x113bb, 0x1145e}, {0x11660, 0x1166c}, {0x116b9, 0x116b9}, {0x1182f, 0x11fff},
    {0x12ff1, 0x1612f}, {0x16d6d, 0x16f4f}, {0x16fe2, 0x16fe4}, {0x1cf00, 0x1cf46},
    {0x1e000, 0x1e6f5}, {0x1e944, 0x1e95f}};

// Decompositions and combining classes that are newer than Hugging Face's NFD tables.
static const CodePointRange unnormalized[] = {
    {0x7fd, 0x7fd},     {0x897, 0x8d3},     {0x9fe, 0x9fe},     {0xc3c, 0xc3c},
    {0xd3b, 0xd3c},     {0xeba, 0xeba},     {0x1715, 0x1715},   {0x1abf, 0x1aeb},
    {0x1df6, 0x1dfa},   {0xa82c, 0xa82c},   {0x105c9, 0x105e4}, {0x10d24, 0x10f85},
    {0x11070, 0x11070}, {0x1133b, 0x1133b}, {0x11383, 0x113d0}, {0x1145e, 0x1145e},
    {0x11839, 0x11a99}, {0x11d42, 0x1612f}, {0x16d68, 0x16ff1}, {0x1e08f, 0x1e6f5}};

// Hugging Face's list omits U+2B820 to U+2B91F.
static const CodePointRange ideographs[] = {
    {0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},  {0x20000, 0x2a6df},
    {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf}, {0x2f800, 0x2fa1f}};

static int compare_with_range(const void *key, const void *element) {
    int32_t code = *(const int32_t *)key;
    const CodePointRange *range = element;
    return (code > range->last) - (code < range->first);
}

#define IN_RANGES(code, ranges)                                                                    \
    (bsearch(&(code), ranges, G_N_ELEMENTS(ranges), sizeof(CodePointRange), compare_with_range) != \
     NULL)

utf8proc_category_t unicode_get_category(int32_t code) {
    if (code == 0x166d || code == 0x111c9) { // Unicode has since recategorized these four
        return UTF8PROC_CATEGORY_PO;
    }
    if (code == 0x1734 || code == 0x1171e) {
        return UTF8PROC_CATEGORY_MN;
    }
    return IN_RANGES(code, uncategorized) ? UTF8PROC_CATEGORY_LO : utf8proc_category(code);
}

bool unicode_is_ideograph(int32_t code) {
    return IN_RANGES(code, ideographs);
}

int unicode_decompose(int32_t decomposition[UNICODE_MAX_DECOMPOSITION], int32_t code) {
    if (IN_RANGES(code, unnormalized)) {
        decomposition[0] = code;
        return 1;
    }
    ssize_t count = utf8proc_decompose_char(code, decomposition, UNICODE_MAX_DECOMPOSITION,
                                            UTF8PROC_DECOMPOSE, NULL);
    return (int)MIN(count, UNICODE_MAX_DECOMPOSITION);
}

int unicode_get_combining_class(int32_t code) {
    return IN_RANGES(code, unnormalized) ? 0 : utf8proc_get_property(code)->combining_class;
}
