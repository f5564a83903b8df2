#include "base/terminal.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

xp_terminal xp_terminal_at(int fd) {
    enum { USUAL_COLUMNS = 80 };
    if (!isatty(fd)) return (xp_terminal){0};
    struct winsize size;
    const char *no_colour = getenv("NO_COLOR"), *name = getenv("TERM"); // NOLINT(concurrency-mt-unsafe)
    return (xp_terminal){ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS,
                         !(no_colour && *no_colour) && !(name && strcmp(name, "dumb") == 0)};
}

const char *xp_style_code(xp_terminal terminal, xp_style style) {
    static const char *const codes[] = {[XP_UNSTYLED] = "\x1b[0m", [XP_BOLD] = "\x1b[1m",   [XP_FAINT] = "\x1b[2m",
                                        [XP_RED] = "\x1b[31m",     [XP_GREEN] = "\x1b[32m", [XP_YELLOW] = "\x1b[33m"};
    return terminal.has_colour ? codes[style] : "";
}

void xp_print_styled(xp_buffer *out, xp_terminal terminal, xp_style style, const char *text) {
    if (style == XP_UNSTYLED) xp_buffer_puts(out, text);
    else xp_buffer_printf(out, "%s%s%s", xp_style_code(terminal, style), text, xp_style_code(terminal, XP_UNSTYLED));
}

/* Traces are UTF-8 whatever the user's locale is. */
static locale_t utf8_locale;
static pthread_once_t utf8_once = PTHREAD_ONCE_INIT;

static void open_utf8_locale(void) { utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0); }

static size_t character_width(xp_text character) {
    if (character.size == 1) return 1;
    pthread_once(&utf8_once, open_utf8_locale);
    if (!utf8_locale) return 1;
    locale_t before = uselocale(utf8_locale);
    wchar_t wide;
    int width = mbrtowc(&wide, character.data, character.size, &(mbstate_t){0}) == character.size ? wcwidth(wide) : 1;
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

static bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

static xp_text first_character(xp_text text) {
    size_t size = 1;
    while (size < text.size && continues_character(text.data[size])) size++;
    return xp_text_head(text, size);
}

size_t xp_text_width(xp_text text) {
    size_t width = 0;
    for (; text.size; text = xp_text_from(text, first_character(text).size))
        width += character_width(first_character(text));
    return width;
}

xp_text xp_text_left(xp_text text, size_t width) {
    size_t size = 0;
    for (size_t used = 0; size < text.size;) {
        xp_text next = first_character(xp_text_from(text, size));
        if ((used += character_width(next)) > width) break;
        size += next.size;
    }
    return xp_text_head(text, size);
}

xp_text xp_text_right(xp_text text, size_t width) {
    size_t start = text.size;
    for (size_t used = 0, at = text.size; at--;) {
        if (continues_character(text.data[at])) continue;
        if ((used += character_width((xp_text){text.data + at, start - at})) > width) break;
        start = at;
    }
    return xp_text_from(text, start);
}
