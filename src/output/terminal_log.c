/* The log layout: aligned columns, and then the optional ones as key=value. Listings run to millions of
 * lines in which most cells repeat, so the text of recent cells is kept. */
#include "base/number.h"
#include "output/terminal.h"

#include <stdlib.h>

enum { SLOT_BITS = 9, KEPT_BYTES = 64, TIME_WIDTH = 29, DATE_WIDTH = 20 };

#define SECOND 1000000000

struct tl_kept_cell {
    uint64_t content;
    uint64_t tag; /* the page, the column, and the value's type and length */
    size_t length;
    char text[KEPT_BYTES];
};

static void render(tl_writer *writer, const tl_table *table, const tl_value *row, size_t index) {
    const tl_column *column = &table->columns.items[index];
    if (!(column->show & TL_SHOW_IF_KNOWN)) {
        tl_terminal_cell(writer, table, row, index);
        return;
    }
    tl_paint(writer, TL_DIM);
    tl_buffer_add_string(&writer->out, column->name);
    tl_buffer_add_char(&writer->out, '=');
    tl_paint(writer, TL_PLAIN);
    tl_add_human(writer, &writer->out, row[index], column->role, table->gmt);
    tl_buffer_add_char(&writer->out, ' ');
}

/* Within one page, text at the same address is the same text. */
static void add_kept(tl_writer *writer, const tl_table *table, const tl_value *row, size_t column) {
    tl_value value = row[column];
    uint64_t content = value.type ? value.u : 0;
    uint64_t tag = writer->pages << 16 | column << 10 | (uint64_t)value.type << 7 | TL_MIN(value.length, 127);
    struct tl_kept_cell *kept =
        &writer->kept_cells[(content + column) * 0x9E3779B97F4A7C15U >> (64 - SLOT_BITS)];
    tl_buffer *out = &writer->out;
    char *room = tl_buffer_room(out, KEPT_BYTES);
    if (room && kept->content == content && kept->tag == tag) {
        memcpy(room, kept->text, KEPT_BYTES);
        out->length += kept->length;
        return;
    }
    size_t start = out->length;
    render(writer, table, row, column);
    if (room && out->length - start <= KEPT_BYTES) {
        *kept = (struct tl_kept_cell){content, tag, out->length - start};
        memcpy(kept->text, out->data + start, kept->length);
    }
}

/* Most times fall in the second that was shown last. */
static void add_time(tl_writer *writer, const tl_table *table, const tl_value *row, size_t column) {
    uint64_t fraction = row[column].u - (uint64_t)writer->shown_second * SECOND;
    char *room = tl_buffer_room(&writer->out, sizeof writer->shown_date);
    if (!room || !writer->shown_second || fraction >= SECOND || writer->widths[column] != TIME_WIDTH) {
        tl_terminal_cell(writer, table, row, column);
        return;
    }
    memcpy(room, writer->shown_date, DATE_WIDTH);
    memset(tl_put_digits(room + DATE_WIDTH, fraction, TIME_WIDTH - DATE_WIDTH), ' ', TL_COLUMN_GAP);
    writer->out.length += TIME_WIDTH + TL_COLUMN_GAP;
}

/* Its strings are escaped already, and an empty one is not worth showing. */
static void add_object(tl_buffer *out, tl_slice text) {
    if (text.length <= 2)
        return;
    tl_buffer_add(out, text);
    tl_buffer_add_char(out, ' ');
}

void tl_terminal_log_row(tl_writer *writer, const tl_table *table, const tl_value *row) {
    if (!writer->kept_cells)
        writer->kept_cells = calloc(1 << SLOT_BITS, sizeof *writer->kept_cells);
    writer->out.failed |= !writer->kept_cells;
    for (size_t i = 0; writer->kept_cells && i < table->columns.count; i++) {
        const tl_column *column = &table->columns.items[i];
        if (column->show & TL_SHOW_NEVER || (column->show & TL_SHOW_IF_KNOWN && !row[i].type))
            continue;
        if (row[i].type == TL_JSON)
            add_object(&writer->out, tl_value_text(row[i]));
        else if (column->role == TL_ROLE_TIME_NS && row[i].type == TL_INT)
            add_time(writer, table, row, i);
        else
            add_kept(writer, table, row, i);
    }
    tl_end_line(writer);
}
