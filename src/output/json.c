#include "base/number.h"
#include "base/text.h"
#include "output/writer.h"

static void add_text(tl_buffer *out, const char *before, const char *text) {
    tl_buffer_add_string(out, before);
    tl_add_json_value(out, text ? tl_text(tl_slice_of(text)) : tl_null());
}

static void begin_table(tl_writer *writer, const tl_table *table) {
    tl_buffer *out = &writer->out;
    add_text(out, writer->tables ? "]},\n {\"name\": " : "{\"tables\": [\n {\"name\": ", table->name);
    add_text(out, ", \"title\": ", table->title);
    if (table->windowed)
        tl_buffer_printf(out, ", \"begin_ns\": %lld, \"end_ns\": %lld", (long long)table->begin_ns,
                         (long long)table->end_ns);
    tl_buffer_add_string(out, ",\n  \"columns\": [");
    for (size_t i = 0; i < table->columns.count; i++) {
        add_text(out, i ? ", {\"name\": " : "{\"name\": ", table->columns.items[i].name);
        add_text(out, ", \"unit\": ", tl_table_column_unit(table, i));
        tl_buffer_add_char(out, '}');
    }
    tl_buffer_add_string(out, "],\n  \"rows\": [");
}

static void add_row(tl_writer *writer, const tl_table *table, const tl_value *row) {
    tl_buffer *out = &writer->out;
    tl_buffer_add_string(out, writer->rows ? ",\n   {" : "\n   {");
    for (size_t i = 0; i < table->columns.count; i++) {
        add_text(out, i ? ", " : "", table->columns.items[i].name);
        tl_buffer_add_string(out, ": ");
        tl_add_json_value(out, row[i]);
    }
    tl_buffer_add_char(out, '}');
}

static void finish(tl_writer *writer) {
    tl_buffer *out = &writer->out;
    tl_buffer_add_string(out, writer->tables ? "]}],\n \"notices\": [" : "{\"tables\": [],\n \"notices\": [");
    const tl_notice *notice;
    for (size_t i = 0; (notice = tl_result_notice(writer->result, i)); i++) {
        add_text(out, i ? ",\n  {\"kind\": " : "\n  {\"kind\": ", notice->kind);
        add_text(out, ", \"path\": ", notice->path);
        tl_buffer_add_string(out, ", \"offset\": ");
        tl_add_json_value(out, notice->offset < 0 ? tl_null() : tl_int(notice->offset));
        tl_buffer_add_string(out, ", \"count\": ");
        tl_add_uint(out, notice->count);
        add_text(out, ", \"message\": ", notice->message);
        tl_buffer_add_char(out, '}');
    }
    tl_buffer_add_string(out, "]}\n");
}

const tl_output_format tl_json_output = {"json", begin_table, add_row, NULL, finish};
