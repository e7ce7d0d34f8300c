/* The "html" format: one file that asks for no other, with a section for each table.
 *
 * The page stays under 5 MB. Text is abridged, a section stops taking rows at its own limit, and no section
 * begins past the page's. What is left out is counted. */
#include "output/html/page.h"
#include "base/abridge.h"
#include "model/notices.h"
#include "output/figures/figure.h"

enum {
    PAGE_BYTES = 3000000,
    SECTION_BYTES = 700000,
    FIGURE_BYTES = 600000,
    FIGURE_ROWS = 2400,
    GRID_ROWS = 1000,
    NOTICE_BYTES = 200000,
    NOTICES_OF_A_KIND = 20,
};

static size_t written(const tl_writer *writer) {
    return writer->flushed + writer->out.length;
}

static void add(tl_writer *writer, const char *markup) {
    tl_buffer_add_string(&writer->out, markup);
}

void tl_html_text(tl_writer *writer, tl_slice text, size_t most) {
    static const char *const entities[] = {['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"};
    tl_buffer plain = {0};
    tl_add_abridged(&plain, text, most);
    for (size_t i = 0; i < plain.length; i++) {
        unsigned char c = (unsigned char)plain.data[i];
        if (c < TL_COUNT(entities) && entities[c])
            add(writer, entities[c]);
        else
            tl_buffer_add_char(&writer->out, (char)c);
    }
    writer->out.failed |= plain.failed;
    tl_buffer_free(&plain);
}

void tl_html_value(tl_writer *writer, const tl_table *table, tl_value value, size_t column) {
    writer->scratch.length = 0;
    if (!tl_value_has_text(value))
        tl_add_human_cell(writer, &writer->scratch, table, value, column);
    tl_html_text(writer, tl_value_has_text(value) ? tl_value_text(value) : tl_buffer_slice(&writer->scratch),
                 table->layout == TL_LAYOUT_TEXT ? TL_HTML_SENTENCE : TL_HTML_NAME);
}

bool tl_html_has_room(const tl_writer *writer) {
    return written(writer) - writer->page.start < SECTION_BYTES;
}

static void add_title(tl_writer *writer, const tl_table *table) {
    writer->scratch.length = 0;
    if (table)
        tl_add_human_title(writer, &writer->scratch, table);
    tl_html_text(writer, tl_buffer_slice(&writer->scratch), TL_HTML_NAME);
}

static void begin_page(tl_writer *writer, const tl_table *first) {
    tl_buffer_printf(
        &writer->out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
        "form-action 'none'; img-src data:; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>",
        tl_page_style.hash, tl_page_script.hash);
    add_title(writer, first);
    tl_buffer_printf(&writer->out, " - tracelode</title>\n<style>%s</style>\n</head>\n<body>\n<main>\n",
                     tl_page_style.text);
}

static void end_section(tl_writer *writer) {
    if (!writer->page.is_open)
        return;
    add(writer, writer->page.has_grid ? "</tbody></table></div>\n" : "");
    if (writer->page.omitted_rows)
        tl_buffer_printf(&writer->out, "<p class=\"note\">%s more %s not on this page.</p>\n",
                         tl_count_words((double)writer->page.omitted_rows).text,
                         writer->page.omitted_rows > 1 ? "rows are" : "row is");
    add(writer, "</section>\n");
    writer->page.is_open = writer->page.has_grid = false;
    writer->page.omitted_rows = 0;
}

/* A chart that is too large is drawn again from half the rows. */
static void add_figure(tl_writer *writer, const tl_table *table) {
    tl_table part = *table;
    for (part.row_count = TL_MIN(table->row_count, FIGURE_ROWS); part.row_count; part.row_count /= 2) {
        tl_draw_figure(&writer->chart, &part);
        if (writer->chart.body.length <= FIGURE_BYTES)
            break;
        tl_chart_free(&writer->chart);
    }
    add(writer, "<figure>\n");
    tl_chart_write(&writer->chart, &writer->out);
    tl_chart_free(&writer->chart);
    if (part.row_count < table->row_count && strcmp(table->name, "diff") != 0)
        tl_buffer_printf(&writer->out, "<p class=\"note\">The chart has only the first %zu rows.</p>\n",
                         part.row_count);
    add(writer, "</figure>\n");
}

/* The bins of these show under the pointer, and would make a dull table. */
static bool is_only_drawn(const tl_table *table) {
    return table->row_count && (!strcmp(table->name, "activity") || !strcmp(table->name, "latency") ||
                                !strcmp(table->name, "io_timeline"));
}

static bool is_tree(const tl_table *table) {
    return !strcmp(table->name, "tree");
}

static void begin_table(tl_writer *writer, const tl_table *table) {
    if (!writer->tables)
        begin_page(writer, table);
    end_section(writer);
    if (written(writer) > PAGE_BYTES) {
        writer->page.omitted_tables++;
        return;
    }
    add(writer, "<section class=\"");
    tl_html_text(writer, tl_slice_of(table->name), TL_HTML_NAME);
    add(writer, "\">\n<h2>");
    add_title(writer, table);
    add(writer, "</h2>\n");
    if (tl_has_figure(table))
        add_figure(writer, table);
    writer->page.is_open = true;
    writer->page.start = written(writer);
    if (table->layout == TL_LAYOUT_TEXT)
        tl_html_sentences(writer, table);
    else if (table->layout == TL_LAYOUT_CARD && table->row_count == 1)
        tl_html_card(writer, table);
    else if (is_tree(table))
        tl_html_tree(writer, table);
    else if (!is_only_drawn(table))
        tl_html_begin_grid(writer, table);
}

static void add_row(tl_writer *writer, const tl_table *table, const tl_value *row) {
    if (!writer->page.has_grid || is_tree(table))
        return;
    if (writer->rows < GRID_ROWS && tl_html_has_room(writer))
        tl_html_grid_row(writer, table, row);
    else
        writer->page.omitted_rows++;
}

static void end_page(tl_writer *writer, const tl_table *table) {
    writer->page.omitted_rows += writer->page.is_open ? table->omitted_rows : 0;
}

static void add_notice(tl_writer *writer, const tl_notice *notice) {
    tl_buffer_printf(&writer->out, "<dt%s>%s</dt><dd>",
                     tl_notice_kind_of(notice) <= TL_NOTICE_UNREADABLE ? " class=\"harm\"" : "",
                     notice->kind);
    if (notice->path) {
        tl_html_text(writer, tl_slice_of(notice->path), TL_HTML_NAME);
        add(writer, ": ");
    }
    tl_html_text(writer, tl_slice_of(notice->message), TL_HTML_NAME);
    if (notice->count > 1)
        tl_buffer_printf(&writer->out, " (%s times)", tl_count_words((double)notice->count).text);
    if (notice->offset >= 0)
        tl_buffer_printf(&writer->out, " (at byte %lld)", (long long)notice->offset);
    add(writer, "</dd>\n");
}

/* By kind, and so damage comes first. */
static void add_notices(tl_writer *writer) {
    if (!tl_result_notice(writer->result, 0))
        return;
    add(writer, "<section class=\"notices\">\n<h2>Notices</h2>\n<dl class=\"sentences\">\n");
    size_t start = written(writer);
    size_t omitted = 0;
    for (tl_notice_kind kind = 0; kind < TL_NOTICE_KIND_COUNT; kind++) {
        const tl_notice *notice;
        for (size_t i = 0, count = 0; (notice = tl_result_notice(writer->result, i)); i++) {
            if (tl_notice_kind_of(notice) != kind)
                continue;
            if (count++ < NOTICES_OF_A_KIND && written(writer) - start < NOTICE_BYTES)
                add_notice(writer, notice);
            else
                omitted++;
        }
    }
    add(writer, "</dl>\n");
    if (omitted)
        tl_buffer_printf(&writer->out, "<p class=\"note\">And %zu more; --format json lists them all.</p>\n",
                         omitted);
    add(writer, "</section>\n");
}

static void finish(tl_writer *writer) {
    if (!writer->tables)
        begin_page(writer, NULL);
    end_section(writer);
    if (writer->page.omitted_tables)
        tl_buffer_printf(&writer->out, "<p class=\"note\">%s more tables are not on this page.</p>\n",
                         tl_count_words((double)writer->page.omitted_tables).text);
    add_notices(writer);
    tl_buffer_printf(&writer->out,
                     "<footer>Made by tracelode %s. For a full timeline, open a slice from <code>tracelode "
                     "export</code> in Perfetto.</footer>\n</main>\n<script>%s</script>\n</body>\n</html>\n",
                     TL_VERSION, tl_page_script.text);
}

const tl_output_format tl_html_output = {"html", begin_table, add_row, end_page, finish};
