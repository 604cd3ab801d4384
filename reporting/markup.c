#include "reporting/markup.h"

#include <string.h>

// Returns `text` as valid UTF-8, with control characters, line breaks and characters that XML
// forbids replaced by spaces. The caller frees it.
static char *sanitize_line(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *line = g_string_new(NULL);
    for (const char *cursor = valid; *cursor; cursor = g_utf8_next_char(cursor)) {
        gunichar c = g_utf8_get_char(cursor);
        bool is_disallowed =
            g_unichar_iscntrl(c) || g_unichar_isspace(c) || c == 0xfffe || c == 0xffff;
        g_string_append_unichar(line, is_disallowed ? ' ' : c);
    }
    return g_string_free(line, FALSE);
}

void markup_escape_xml(GString *out, const char *text) {
    g_autofree char *line = sanitize_line(text);
    g_autofree char *escaped = g_markup_escape_text(line, -1);
    g_string_append(out, escaped);
}

static const struct {
    gunichar character;
    const char *command;
} latex_commands[] = {{'\\', "\\textbackslash{}"},
                      {'~', "\\textasciitilde{}"},
                      {'^', "\\textasciicircum{}"},
                      {'<', "\\textless{}"},
                      {'>', "\\textgreater{}"},
                      {'|', "\\textbar{}"},
                      {'"', "\\texttt{\\char34}"},
                      {'`', "{}`"},
                      {0xb1, "$\\pm$"},
                      {0xd7, "$\\times$"},
                      {0x2013, "--"},
                      {0x2212, "$-$"}};

// LaTeX commands for the combining accents U+0300 to U+030C; a space where the OT1 encoding has
// none.
static const char latex_accents[] = "`'^~= u.\" rHv";

// pdfLaTeX fails on a character that its fonts lack, so everything except accented Latin letters is
// written as its code point.
static void append_latex_letter(GString *out, gunichar c) {
    gunichar base = 0;
    gunichar mark = 0;
    if (g_unichar_decompose(c, &base, &mark) && base < 0x80 && g_ascii_isalpha(base) &&
        mark - 0x300 < strlen(latex_accents) && latex_accents[mark - 0x300] != ' ') {
        g_string_append_printf(out, "\\%c{%c}", latex_accents[mark - 0x300], (char)base);
    } else {
        g_string_append_printf(out, "{[U+%04X]}", c);
    }
}

static void append_latex_character(GString *out, gunichar c, bool before_hyphen) {
    for (size_t i = 0; i < G_N_ELEMENTS(latex_commands); i++) {
        if (latex_commands[i].character == c) {
            g_string_append(out, latex_commands[i].command);
            return;
        }
    }
    if (c >= 0x80) {
        append_latex_letter(out, c);
    } else if (strchr("#$%&_{}", (int)c)) {
        g_string_append_printf(out, "\\%c", (char)c);
    } else if (strchr("[]*", (int)c) || (c == '-' && before_hyphen)) {
        g_string_append_printf(out, "{%c}", (char)c); // else parsed as an argument of \\, or a dash
    } else {
        g_string_append_c(out, (char)c);
    }
}

void markup_escape_latex(GString *out, const char *text) {
    g_autofree char *line = sanitize_line(text);
    for (const char *cursor = line; *cursor; cursor = g_utf8_next_char(cursor)) {
        append_latex_character(out, g_utf8_get_char(cursor), cursor[1] == '-');
    }
}

// Returns whether the character at `cursor` would start a heading, a list or an autolink.
static bool starts_markdown_structure(const char *line, const char *cursor) {
    size_t digit_count = strspn(line, G_CSET_DIGITS);
    return (cursor == line && strchr("+-=", *cursor)) ||
           (digit_count && cursor == line + digit_count && strchr(".)", *cursor) &&
            cursor[1] == ' ') ||
           g_str_has_prefix(cursor, "://") ||
           (*cursor == '.' && cursor - line >= 3 && g_ascii_strncasecmp(cursor - 3, "www", 3) == 0);
}

void markup_escape_markdown(GString *out, const char *text) {
    g_autofree char *line = g_strstrip(sanitize_line(text));
    for (const char *cursor = line; *cursor; cursor++) {
        if (strchr("\\`*_[]<>|&~$#", *cursor) || starts_markdown_structure(line, cursor)) {
            g_string_append_c(out, '\\');
        }
        g_string_append_c(out, *cursor);
    }
}

void markup_append_number(GString *out, double value, int decimals, bool show_sign) {
    g_autofree char *digits = g_strdup_printf("%.*f", decimals, value < 0 ? -value : value + 0.0);
    bool is_zero = !digits[strspn(digits, "0.")];
    g_string_append(out, value < 0 && !is_zero ? "-" : show_sign ? "+" : "");
    g_string_append(out, digits);
}

int markup_get_display_width(const char *text) {
    g_autofree char *line = sanitize_line(text);
    int width = 0;
    for (const char *cursor = line; *cursor; cursor = g_utf8_next_char(cursor)) {
        gunichar c = g_utf8_get_char(cursor);
        width += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}
