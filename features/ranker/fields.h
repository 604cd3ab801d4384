// The fields of the inverted index, and the block statistics stored with it.
#pragma once

// A field defines the document unit (block, line or file) and the text that is indexed.
typedef enum {
    FIELD_CODE, // this and the next two: one document per block
    FIELD_DEFINED,
    FIELD_COMMENTS,
    FIELD_LINE, // one document per line of code
    FIELD_FILE, // this and the rest: one document per file; code and comments of all its blocks
    FIELD_FILE_DEFINED,
    FIELD_FILE_NAME, // the file stem and module names
    FIELD_COUNT
} Field;

typedef enum {
    BLOCK_STAT_LINES,
    BLOCK_STAT_WORDS,
    BLOCK_STAT_BRANCHES,
    BLOCK_STAT_ASSIGNMENTS,
    BLOCK_STAT_COMMENT_WORDS,
    BLOCK_STAT_DRIVERS, // this and the next are computed from the DTG
    BLOCK_STAT_READERS,
    BLOCK_STAT_COUNT
} BlockStat;
