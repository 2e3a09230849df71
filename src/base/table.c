#include "base/table.h"

#include "base/json_writer.h"
#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <wchar.h>

enum {
    GAP = 2,
    SHORTEST_CUT = 10,
};

struct cell {
    char *text;
    enum color color;
};

void table_add(struct table *table, enum color color, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    *APPEND(table->cells, table->cell_count) = (struct cell){copy_string(text), color};
}

void table_done(struct table *table)
{
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    table->cells = NULL;
    table->cell_count = 0;
}

struct terminal terminal_describe(void)
{
    const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM"), *columns = getenv("COLUMNS");
    struct winsize size = {0};
    int64_t width = 0;
    if (!isatty(STDOUT_FILENO))
        return (struct terminal){0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    if (columns)
        parse_integer(columns, 1, 10000, &width);
    return (struct terminal){(size_t)width, !(no_color && *no_color) && term && !equal(term, "dumb")};
}

static size_t character_width(const char *text, size_t length)
{
    if (length <= 1)
        return 1;
    wchar_t code = (unsigned char)text[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (text[i] & 0x3f);
    /* wcwidth knows wide characters only in a UTF-8 locale, which the user may not have set. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);
    int width = wcwidth(code);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return width < 0 ? 1 : (size_t)width;
}

/* How many bytes of `text` fit in `limit` columns; `*width` is what they take. */
static size_t fitting(const char *text, size_t limit, size_t *width)
{
    size_t at = 0;
    for (*width = 0; text[at];) {
        size_t length = utf8_length(text + at) ?: 1;
        size_t next = character_width(text + at, length);
        if (next > limit - *width)
            break;
        *width += next;
        at += length;
    }
    return at;
}

size_t text_width(const char *text)
{
    size_t width;
    fitting(text, SIZE_MAX, &width);
    return width;
}

void add_colored(struct buffer *out, struct terminal terminal, enum color color, const char *text)
{
    static const char *const codes[] = {"", "32", "33", "1;31", "2", "1"};
    bool colored = terminal.color && color != COLOR_NONE;
    if (colored)
        buffer_printf(out, "\x1b[%sm", codes[color]);
    add_printable(out, text);
    if (colored)
        buffer_add(out, "\x1b[0m");
}

void add_wrapped(struct buffer *out, struct terminal terminal, size_t indent, const char *text)
{
    AUTO_BUFFER struct buffer safe = {0};
    add_printable(&safe, text);
    size_t room = terminal.width > indent + SHORTEST_CUT ? terminal.width - indent : SIZE_MAX;
    for (const char *rest = buffer_text(&safe); *rest; rest += strspn(rest, " ")) {
        size_t width, length = fitting(rest, room, &width);
        const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        length = space && space > rest ? (size_t)(space - rest) : length;
        buffer_printf(out, "%*s%.*s\n", (int)indent, "", (int)length, rest);
        rest += length;
    }
}

static size_t total_width(const size_t *widths, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += widths[i] ? widths[i] + GAP : 0;
    return total > GAP ? total - GAP : total;
}

/* A width of 0 leaves the column out. */
static void narrow(const struct table *table, size_t *widths, size_t limit)
{
    size_t count = table->column_count;
    AUTO_FREE size_t *least = allocate(count, sizeof(*least));
    for (size_t i = 0; i < count; i++)
        least[i] = table->columns[i].shrinks && widths[i] > 2 * SHORTEST_CUT ? 2 * SHORTEST_CUT : widths[i];
    while (total_width(least, count) > limit) {
        size_t worst = count;
        for (size_t i = 0; i < count; i++) {
            if (least[i] && table->columns[i].expendable > (worst == count ? 0 : table->columns[worst].expendable))
                worst = i;
        }
        if (worst == count)
            break;
        widths[worst] = least[worst] = 0;
    }
    while (total_width(widths, count) > limit) {
        size_t widest = count;
        for (size_t i = 0; i < count; i++) {
            if (table->columns[i].shrinks && widths[i] > (widest == count ? SHORTEST_CUT : widths[widest]))
                widest = i;
        }
        if (widest == count)
            break;
        widths[widest]--;
    }
}

static struct cell cell_at(const struct table *table, size_t row, size_t column, struct buffer *safe)
{
    struct cell cell = row ? table->cells[(row - 1) * table->column_count + column]
                           : (struct cell){(char *)table->columns[column].title, COLOR_BOLD};
    if (!safe)
        return cell;
    buffer_set_length(safe, 0);
    buffer_reserve(safe, 0);
    add_printable(safe, cell.text);
    return (struct cell){safe->data, cell.color};
}

void table_render(const struct table *table, struct terminal terminal, struct buffer *out)
{
    size_t columns = table->column_count, rows = 1 + table->cell_count / columns;
    AUTO_FREE size_t *widths = allocate(columns, sizeof(*widths));
    AUTO_BUFFER struct buffer safe = {0};
    for (size_t i = 0; i < rows * columns; i++) {
        size_t width = text_width(cell_at(table, i / columns, i % columns, &safe).text);
        widths[i % columns] = width > widths[i % columns] ? width : widths[i % columns];
    }
    if (terminal.width)
        narrow(table, widths, terminal.width);
    for (size_t row = 0; row < rows; row++) {
        size_t spaces = 0;
        for (size_t column = 0; column < columns; column++) {
            if (!widths[column])
                continue;
            struct cell cell = cell_at(table, row, column, &safe);
            size_t width = text_width(cell.text);
            if (width > widths[column]) {
                buffer_set_length(&safe, fitting(cell.text, widths[column] - 1, &width));
                buffer_add_char(&safe, '~');
                width++;
            }
            bool right = table->columns[column].right;
            spaces += right ? widths[column] - width : 0;
            if (width) {
                buffer_printf(out, "%*s", (int)spaces, "");
                add_colored(out, terminal, cell.color, safe.data);
                spaces = 0;
            }
            spaces += GAP + (right ? 0 : widths[column] - width);
        }
        buffer_add_char(out, '\n');
    }
}

static void add_csv_cell(struct buffer *out, const char *text)
{
    char *end = NULL;
    bool is_number = *text && !text[strspn(text, "0123456789+-.e")] && (strtod(text, &end), !*end);
    const char *start = text + strspn(text, " ");
    AUTO_BUFFER struct buffer safe = {0};
    if (!is_number && *start && strchr("=+-@", *start))
        buffer_add_char(&safe, '\'');
    add_printable(&safe, text);
    bool quoted = strpbrk(buffer_text(&safe), "\",;") != NULL;
    buffer_add(out, quoted ? "\"" : "");
    for (const char *next = buffer_text(&safe); *next; next++)
        buffer_append(out, (char[]){*next, '"'}, *next == '"' ? 2 : 1);
    buffer_add(out, quoted ? "\"" : "");
}

void table_render_csv(const struct table *table, struct buffer *out)
{
    size_t columns = table->column_count;
    for (size_t i = 0; i < columns + table->cell_count; i++) {
        add_csv_cell(out, cell_at(table, i / columns, i % columns, NULL).text);
        buffer_add_char(out, i % columns == columns - 1 ? '\n' : ',');
    }
}

void table_render_json(const struct table *table, struct buffer *out)
{
    size_t columns = table->column_count;
    buffer_add_char(out, '[');
    for (size_t i = 0; i < table->cell_count; i++) {
        AUTO_FREE char *key = copy_string(table->columns[i % columns].title);
        for (char *letter = key; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (i % columns == 0)
            json_open(out, NULL, '{');
        json_put_text(out, key, table->cells[i].text);
        if (i % columns == columns - 1)
            json_close(out, '}');
    }
    buffer_add(out, "]\n");
}
