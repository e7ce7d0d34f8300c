#include "base/text.h"
#include "output/writer.h"

#include <ctype.h>

/* An underscore within a word means nothing to Markdown, and names are full of them. */
static void add_text(tl_writer *writer, tl_slice text) {
    tl_buffer *plain = &writer->scratch;
    plain->length = 0;
    tl_add_printable(plain, text);
    for (size_t i = 0; i < plain->length; i++) {
        char c = plain->data[i];
        bool in_word = i && i + 1 < plain->length && isalnum((unsigned char)plain->data[i - 1]) &&
                       isalnum((unsigned char)plain->data[i + 1]);
        if (c == '<' || c == '>' || c == '&') {
            tl_buffer_add_string(&writer->out, c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (strchr("\\`*[]|~$", c) || (c == '_' && !in_word))
            tl_buffer_add_char(&writer->out, '\\');
        tl_buffer_add_char(&writer->out, c);
    }
}

static void begin_table(tl_writer *writer, const tl_table *table) {
    tl_buffer *out = &writer->out;
    tl_buffer_add_string(out, writer->tables ? "\n### " : "### ");
    add_text(writer, tl_slice_of(table->title));
    if (table->windowed)
        tl_buffer_printf(out, ", %lld to %lld ns", (long long)table->begin_ns, (long long)table->end_ns);
    tl_buffer_add_string(out, "\n\n|");
    for (size_t i = 0; i < table->columns.count; i++) {
        tl_buffer_add_char(out, ' ');
        add_text(writer, tl_slice_of(table->columns.items[i].name));
        tl_buffer_add_string(out, " |");
    }
    tl_buffer_add_string(out, "\n|");
    for (size_t i = 0; i < table->columns.count; i++)
        tl_buffer_add_string(out, table->columns.items[i].role == TL_ROLE_LABEL ? "---|" : "--:|");
    tl_buffer_add_char(out, '\n');
}

static void add_row(tl_writer *writer, const tl_table *table, const tl_value *row) {
    for (size_t i = 0; i < table->columns.count; i++) {
        tl_buffer_add_string(&writer->out, i ? " | " : "| ");
        if (tl_value_has_text(row[i]))
            add_text(writer, tl_value_text(row[i]));
        else
            tl_add_exact(&writer->out, row[i]);
    }
    tl_buffer_add_string(&writer->out, " |\n");
}

const tl_output_format tl_markdown_output = {"markdown", begin_table, add_row, NULL, NULL};
