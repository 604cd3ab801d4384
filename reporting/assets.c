#include "reporting/assets.h"

// unsigned char, because #embed expands non-ASCII bytes to values above CHAR_MAX.
static const unsigned char style[] = {
#embed "page.css"
    , 0};
static const unsigned char script[] = {
#embed "page.js"
    , 0};
static const unsigned char published[] = {
#embed "../configs/paper/published.yaml"
    , 0};

const char *const asset_style = (const char *)style;
const char *const asset_script = (const char *)script;
const char *const asset_published = (const char *)published;
