#include "cli/top/canvas.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    TEXT_LIMIT = 2048, /* bytes of one text that are looked at */
    ESCAPE_SIZE = 12,
};

void canvas_reset(struct canvas *canvas, int width, int height)
{
    size_t count = (size_t)width * (size_t)height;
    canvas->width = width;
    canvas->height = height;
    canvas->spots = reallocate(canvas->spots, count + 1, sizeof(*canvas->spots));
    for (size_t i = 0; i < count; i++)
        canvas->spots[i] = (struct spot){L' '};
}

void canvas_done(struct canvas *canvas)
{
    free(canvas->spots);
}

static void add_character(struct buffer *out, wchar_t character)
{
    char bytes[16];
    size_t length = character ? wcrtomb(bytes, character, &(mbstate_t){0}) : 0;
    if (length <= sizeof(bytes))
        buffer_append(out, bytes, length);
}

void canvas_add_text(struct buffer *out, const struct canvas *canvas)
{
    size_t end = out->length;
    for (int y = 0; y < canvas->height; y++) {
        const struct spot *line = &canvas->spots[y * canvas->width];
        int length = canvas->width;
        while (length > 0 && line[length - 1].character == L' ')
            length--;
        for (int x = 0; x < length; x++) {
            add_character(out, line[x].character);
            add_character(out, line[x].mark);
        }
        buffer_add_char(out, '\n');
        end = length ? out->length : end;
    }
    buffer_set_length(out, end);
}

struct area canvas_area(struct canvas *canvas)
{
    return (struct area){canvas, 0, 0, canvas->width, canvas->height};
}

struct area take_top(struct area *area, int rows)
{
    struct area strip = *area;
    strip.height = at_most(at_least(rows, 0), area->height);
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

struct area take_left(struct area *area, int columns)
{
    struct area strip = *area;
    strip.width = at_most(at_least(columns, 0), area->width);
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

struct area take_bottom(struct area *area, int rows)
{
    struct area strip = *area;
    *area = take_top(&strip, area->height - rows);
    return strip;
}

struct area take_right(struct area *area, int columns)
{
    struct area strip = *area;
    *area = take_left(&strip, area->width - columns);
    return strip;
}

static struct spot *spot_at(struct area area, int x, int y)
{
    if (x < 0 || x >= area.width || y < 0 || y >= area.height)
        return NULL;
    return &area.canvas->spots[(area.y + y) * area.canvas->width + area.x + x];
}

static wchar_t to_ascii(wchar_t character)
{
    static const wchar_t glyphs[] = L"─━│╭╮╰╯▁▂▃▄▅▆▇█░▒…·°●▸▲▼↑↓└×", ascii[] = L"-=|++++_..:::##.:~| *>^v^v`x";
    const wchar_t *found = character < 0x80 ? NULL : wcschr(glyphs, character);
    return character < 0x80 ? character : found ? ascii[found - glyphs] : L'?';
}

void area_put(struct area area, int x, int y, wchar_t glyph, unsigned style, unsigned paper)
{
    struct spot *spot = spot_at(area, x, y);
    if (spot)
        *spot = (struct spot){area.canvas->unicode ? glyph : to_ascii(glyph), 0, (uint8_t)style, (uint8_t)paper};
}

void area_fill(struct area area, wchar_t glyph, unsigned style)
{
    for (int i = 0; i < area.width * area.height; i++)
        area_put(area, i % area.width, i / area.width, glyph, style, INK_PLAIN);
}

void area_highlight(struct area area)
{
    for (int i = 0; i < area.width * area.height; i++)
        spot_at(area, i % area.width, i / area.width)->paper = INK_SELECTED;
}

void area_copy(struct area area, const struct canvas *from, int first)
{
    for (int y = 0; y < area.height && first + y < from->height; y++) {
        for (int x = 0; x < area.width && x < from->width; x++)
            *spot_at(area, x, y) = from->spots[(first + y) * from->width + x];
    }
}

/* These have no width, yet reorder or join their neighbours, which would let one name pose as another. */
static bool steers_text(wchar_t code)
{
    return code == 0xad || code == 0x61c || (code >= 0x200b && code <= 0x206f && wcwidth(code) == 0) ||
           (code >= 0xfe00 && code <= 0xfe0f) || code == 0xfeff || code >= 0xe0000;
}

/* Decodes UTF-8, and spells out what a terminal would obey or could not place. Returns the count. */
static int decode(const char *text, wchar_t out[TEXT_LIMIT])
{
    int count = 0;
    while (*text && count < TEXT_LIMIT - ESCAPE_SIZE) {
        size_t length = utf8_length(text);
        wchar_t code = length ? (unsigned char)text[0] & (length == 1 ? 0x7f : 0x7f >> length) : 0xfffd;
        for (size_t i = 1; i < length; i++)
            code = code << 6 | (text[i] & 0x3f);
        text += length ?: 1;
        if (code < 0x20 || (code >= 0x7f && code < 0xa0))
            count += swprintf(out + count, ESCAPE_SIZE, L"\\x%02x", code);
        else if (code >= 0xa0 && MB_CUR_MAX > 1 && (wcwidth(code) < 0 || steers_text(code)))
            count += swprintf(out + count, ESCAPE_SIZE, L"\\u%04x", code);
        else
            out[count++] = code;
    }
    return count;
}

static int width_of(wchar_t code)
{
    int width = code < 0x80 ? 1 : wcwidth(code);
    return width < 0 ? 1 : width;
}

/* How many of the characters fit in `room`, and in `width` the columns that they take. */
static int fitting(const wchar_t *codes, int count, int room, int *width)
{
    int i = 0;
    for (*width = 0; i < count && *width + width_of(codes[i]) <= room; i++)
        *width += width_of(codes[i]);
    return i;
}

static void write_codes(struct area *line, unsigned style, const wchar_t *codes, int count)
{
    int width, shown = fitting(codes, count, line->width, &width);
    if (shown < count)
        shown = fitting(codes, count, line->width - 1, &width);
    struct spot *last = NULL;
    for (int i = 0; i < shown; i++) {
        struct area place = take_left(line, width_of(codes[i]));
        if (place.width == 0 && last && line->canvas->unicode)
            last->mark = codes[i];
        area_put(place, 0, 0, codes[i], style, INK_PLAIN);
        area_put(place, 1, 0, line->canvas->unicode ? 0 : L'?', style, INK_PLAIN);
        last = spot_at(place, 0, 0) ?: last;
    }
    if (shown < count)
        area_put(take_left(line, line->width), 0, 0, L'…', style, INK_PLAIN);
}

void area_print(struct area *line, unsigned style, const char *format, ...)
{
    char text[TEXT_LIMIT];
    wchar_t codes[TEXT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    write_codes(line, style, codes, decode(text, codes));
}

void area_print_right(struct area *line, unsigned style, const char *text)
{
    struct area place = take_right(line, printed_width(text));
    area_print(&place, style, "%s", text);
}

void area_wrap(struct area *area, unsigned style, int indent, const char *text)
{
    wchar_t codes[TEXT_LIMIT];
    for (int count = decode(text, codes), start = 0; start < count && area->height > 0;) {
        struct area line = take_top(area, 1);
        take_left(&line, start ? indent : 0);
        int width, rest = count - start, length = fitting(codes + start, rest, line.width, &width), word = length;
        while (length < rest && word > 0 && codes[start + word] != L' ')
            word--;
        length = area->height == 0 || length == 0 ? rest : word ?: length;
        write_codes(&line, style, codes + start, length);
        for (start += length; start < count && codes[start] == L' ';)
            start++;
    }
}

int printed_width(const char *text)
{
    wchar_t codes[TEXT_LIMIT];
    int width;
    fitting(codes, decode(text, codes), 2 * TEXT_LIMIT, &width);
    return width;
}
