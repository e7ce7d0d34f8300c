#include "base/text.h"
#include "output/writer.h"

static bool needs_quotes(tl_slice text) {
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == ',' || text.data[i] == '"' || text.data[i] == ';' ||
            (unsigned char)text.data[i] < ' ')
            return true;
    return !text.length;
}

/* Adds the printable ASCII that the text starts with, its quotes doubled, and gives the rest. */
static tl_slice add_ascii(tl_buffer *out, tl_slice text) {
    char *to = tl_buffer_room(out, 2 * text.length);
    size_t at = 0;
    if (!to)
        return text;
    for (; at < text.length && text.data[at] >= ' ' && text.data[at] <= '~'; at++) {
        to[0] = to[1] = text.data[at];
        to += 1 + (text.data[at] == '"');
    }
    out->length = (size_t)(to - out->data);
    return tl_slice_from(text, at);
}

/* A spreadsheet would run text that starts like a formula; an apostrophe keeps it text. Tabs and line
 * breaks are data in CSV. Other controls could drive a terminal, and are escaped. */
static void add_text(tl_buffer *out, tl_slice text) {
    bool quoted = needs_quotes(text);
    tl_buffer_repeat(out, "\"", quoted);
    if (text.length && text.data[0] && strchr("=+-@\t\r", text.data[0]))
        tl_buffer_add_char(out, '\'');
    text = add_ascii(out, text);
    size_t start = 0;
    for (size_t at = 0; quoted && at < text.length; at++) {
        char c = text.data[at];
        if (c != '"' && c != '\n' && c != '\r' && c != '\t')
            continue;
        tl_add_printable(out, (tl_slice){text.data + start, at - start});
        tl_buffer_add(out, c == '"' ? TL_LITERAL("\"\"") : (tl_slice){&c, 1});
        start = at + 1;
    }
    tl_add_printable(out, tl_slice_from(text, start));
    tl_buffer_repeat(out, "\"", quoted);
}

/* The windows of one table share a header. A blank line comes before another table. */
static void begin_table(tl_writer *writer, const tl_table *table) {
    if (writer->last_name && !strcmp(writer->last_name, table->name))
        return;
    tl_buffer_repeat(&writer->out, "\n", writer->tables > 0);
    for (size_t i = 0; i < table->columns.count; i++) {
        add_text(&writer->out, tl_slice_of(table->columns.items[i].name));
        tl_buffer_add_char(&writer->out, i + 1 < table->columns.count ? ',' : '\n');
    }
}

static void add_row(tl_writer *writer, const tl_table *table, const tl_value *row) {
    for (size_t i = 0; i < table->columns.count; i++) {
        if (tl_value_has_text(row[i]))
            add_text(&writer->out, tl_value_text(row[i]));
        else
            tl_add_exact(&writer->out, row[i]);
        tl_buffer_add_char(&writer->out, i + 1 < table->columns.count ? ',' : '\n');
    }
}

const tl_output_format tl_csv_output = {"csv", begin_table, add_row, NULL, NULL};
