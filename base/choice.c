#include "base/choice.h"

Status choice_parse(int *index, const char *option, const char *value, const char *const *choices) {
    for (*index = 0; choices[*index]; ++*index) {
        if (!value || g_ascii_strcasecmp(value, choices[*index]) == 0) {
            return STATUS_OK;
        }
    }
    g_autofree char *choice_list = g_strjoinv(", ", (char **)choices);
    return error_input("%s must be one of %s, not '%s'", option, choice_list, value);
}
