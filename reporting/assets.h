// Text files embedded in the executable, as NUL-terminated strings.
#pragma once

extern const char *const asset_style;     // page.css
extern const char *const asset_script;    // page.js
extern const char *const asset_published; // configs/paper/published.yaml
