/* A table's three layouts. A number carries its exact value in data-v, for tables.js to sort by. */
#include "output/html/page.h"

enum { MOST_COLUMNS = 64 }; /* keeps one row small beside the page's limit */

static void add(tl_writer *writer, const char *markup) {
    tl_buffer_add_string(&writer->out, markup);
}

static bool is_shown(const tl_table *table, size_t column) {
    return column < MOST_COLUMNS && !(table->columns.items[column].show & (TL_SHOW_NEVER | TL_SHOW_INDENT));
}

static void add_heading(tl_writer *writer, const tl_column *column) {
    tl_html_text(writer, tl_human_heading(column), TL_HTML_NAME);
}

void tl_html_sentences(tl_writer *writer, const tl_table *table) {
    add(writer, "<dl class=\"sentences\">\n");
    size_t row = 0;
    for (; row < table->row_count && tl_html_has_room(writer); row++) {
        const tl_value *cells = tl_table_row(table, row);
        for (size_t i = 0; i < table->columns.count; i++) {
            bool is_command = !strcmp(table->columns.items[i].name, "command");
            add(writer, !i ? "<dt>" : is_command ? "<code>" : "<p>");
            tl_html_value(writer, table, cells[i], i);
            add(writer, !i ? "</dt><dd>" : is_command ? "</code>" : "</p>");
        }
        add(writer, "</dd>\n");
    }
    add(writer, "</dl>\n");
    writer->page.omitted_rows += table->row_count - row;
}

void tl_html_card(tl_writer *writer, const tl_table *table) {
    const tl_value *cells = tl_table_row(table, 0);
    add(writer, "<dl class=\"card\">\n");
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!is_shown(table, i) || (table->columns.items[i].show & TL_SHOW_IF_KNOWN && !cells[i].type))
            continue;
        add(writer, "<div><dt>");
        add_heading(writer, &table->columns.items[i]);
        add(writer, "</dt><dd>");
        tl_html_value(writer, table, cells[i], i);
        add(writer, "</dd></div>\n");
    }
    add(writer, "</dl>\n");
}

void tl_html_begin_grid(tl_writer *writer, const tl_table *table) {
    if (table->columns.count > MOST_COLUMNS)
        tl_buffer_printf(&writer->out, "<p class=\"note\">%zu more columns are not on this page.</p>\n",
                         table->columns.count - MOST_COLUMNS);
    add(writer, "<div class=\"grid\"><table>\n<thead><tr>");
    for (size_t i = 0; i < table->columns.count; i++) {
        const tl_column *column = &table->columns.items[i];
        if (!is_shown(table, i))
            continue;
        tl_buffer_printf(&writer->out, "<th class=\"%s%s\">",
                         column->role == TL_ROLE_LABEL ? "label" : "number",
                         column->show & TL_SHOW_BAR ? " bar" : "");
        add_heading(writer, column);
        add(writer, "</th>");
    }
    add(writer, "</tr></thead>\n<tbody>\n");
    writer->page.has_grid = true;
}

void tl_html_grid_row(tl_writer *writer, const tl_table *table, const tl_value *row) {
    add(writer, "<tr");
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].show & TL_SHOW_INDENT && row[i].type == TL_INT && row[i].i)
            tl_buffer_printf(&writer->out, " data-depth=\"%lld\"", (long long)row[i].i);
    add(writer, ">");
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!is_shown(table, i))
            continue;
        bool is_number = tl_value_is_number(row[i]);
        add(writer, is_number ? "<td data-v=\"" : row[i].type ? "<td" : "<td class=\"null\"");
        tl_add_exact(&writer->out, is_number ? row[i] : tl_null());
        add(writer, is_number ? "\">" : ">");
        tl_html_value(writer, table, row[i], i);
        add(writer, "</td>");
    }
    add(writer, "</tr>\n");
}
