#include "render/html.h"

#include "render/render.h"

/* The colours are the page's, from web/src/style/theme.css. */
static const char style[] =
    ":root { color-scheme: light dark; --page: #f5f6f8; --surface: #fff; --raised: #eef0f4; --text: #1c2330;"
    " --muted: #5f6979; --line: #e0e3e9; --warning: #fff6df }\n"
    "@media (prefers-color-scheme: dark) { :root { --page: #191b1f; --surface: #22252a; --raised: #2d3138;"
    " --text: #e5e8ed; --muted: #a3acb9; --line: #343840; --warning: #383017 } }\n"
    "* { box-sizing: border-box; print-color-adjust: exact }\n"
    "body { margin: 0; color: var(--text); background: var(--page); font-variant-numeric: tabular-nums;"
    " font: 13px/1.45 -apple-system, 'Segoe UI', Roboto, 'Liberation Sans', system-ui, sans-serif }\n"
    "main { padding: 20px; margin: auto; overflow-wrap: anywhere }\n"
    "h1 { margin: 0 0 12px; font-size: 18px }\n"
    "h2 { margin: 24px 0 8px; font-size: 14px }\n"
    "code { padding: 1px 4px; font: 12px ui-monospace, Menlo, Consolas, monospace; background: var(--raised);"
    " border-radius: 4px }\n"
    "table { border-collapse: collapse; background: var(--surface) }\n"
    "th, td { padding: 4px 10px; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line) }\n"
    "th { position: sticky; top: 0; font-weight: 500; color: var(--muted); background: var(--surface);"
    " overflow-wrap: normal }\n"
    ".number { text-align: right }\n"
    "td.number, td.short { white-space: nowrap }\n"
    "td.long { min-width: 14em }\n";

void xp_html_begin(xp_buffer *out, const char *title, const char *more_style) {
    enum { LONGEST_TITLE = 400 };
    xp_buffer_puts(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                        "<meta http-equiv=\"Content-Security-Policy\" "
                        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>xplainer: ");
    xp_html_text(out, title, LONGEST_TITLE);
    xp_buffer_printf(out, "</title>\n<style>\n%s%s</style>\n<main>\n<h1>", style, more_style);
    xp_html_text(out, title, LONGEST_TITLE);
    xp_buffer_puts(out, "</h1>\n");
}

void xp_html_end(xp_buffer *out) { xp_buffer_puts(out, "</main>\n</html>\n"); }

static void print_escaped(xp_buffer *out, xp_text text) {
    for (size_t i = 0; i < text.size && text.data[i]; i++)
        if (strchr("<>&\"'", text.data[i])) xp_buffer_printf(out, "&#%d;", text.data[i]);
        else xp_buffer_putc(out, text.data[i]);
}

void xp_html_value(xp_buffer *out, const char *column, xp_value value, size_t width) {
    xp_buffer plain = {0};
    if (value.type == XP_TEXT) xp_render_shortened(&plain, value.text, width);
    else xp_render_cell(&plain, column, value);
    print_escaped(out, xp_buffer_text(&plain));
    out->failed |= plain.failed;
    xp_buffer_free(&plain);
}

void xp_html_text(xp_buffer *out, const char *text, size_t width) { xp_html_value(out, "", xp_string(text), width); }

void xp_html_prose(xp_buffer *out, const char *text, size_t width) {
    xp_buffer plain = {0};
    xp_render_shortened(&plain, text, width);
    bool is_code = false;
    for (xp_text rest = xp_buffer_text(&plain); rest.size; is_code = !is_code) {
        if (is_code) xp_buffer_puts(out, "<code>");
        print_escaped(out, xp_text_cut(&rest, '`'));
        if (is_code) xp_buffer_puts(out, "</code>");
    }
    out->failed |= plain.failed;
    xp_buffer_free(&plain);
}

void xp_html_cell(xp_buffer *out, const char *column, xp_value value, size_t width) {
    enum { SHORT = 24 };
    if (value.type == XP_TEXT) xp_buffer_printf(out, "<td class=%s>", strlen(value.text) > SHORT ? "long" : "short");
    else xp_buffer_puts(out, value.type == XP_INTEGER || value.type == XP_REAL ? "<td class=number>" : "<td>");
    xp_html_value(out, column, value, width);
    xp_buffer_puts(out, "</td>");
}

void xp_html_column(xp_buffer *out, const char *title, const char *help, bool has_numbers) {
    xp_buffer_puts(out, has_numbers ? "<th class=number" : "<th");
    if (help) {
        xp_buffer_puts(out, " title=\"");
        xp_html_text(out, help, SIZE_MAX);
        xp_buffer_putc(out, '"');
    }
    xp_buffer_putc(out, '>');
    xp_html_text(out, title, SIZE_MAX);
    xp_buffer_puts(out, "</th>");
}
