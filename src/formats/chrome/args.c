#include "formats/chrome/args.h"

#include "base/text.h"
#include "formats/json/compact.h"

bool tl_normalise_args(tl_json_decoder *json, tl_slice raw, tl_buffer *out) {
    out->length = 0;
    if (tl_json_compact(raw, out))
        return true;
    if (tl_json_normalise(json, (tl_json_token){TL_JSON_OBJECT, false, raw}, out))
        return true;
    out->length = 0;
    tl_buffer_add_string(out, "{\"unparsed\":");
    tl_add_json_string(out, raw);
    tl_buffer_add_char(out, '}');
    return false;
}

static void read_rows(const tl_read_plan *plan, tl_json_decoder *json, tl_piece *piece) {
    tl_buffer *scratch = &piece->scratch;
    tl_batch *batch = &piece->batch;
    bool wants_text = plan->needs.columns & TL_NEED_ARGS;
    tl_slice keys[TL_MAX_ARG_COLUMNS];
    tl_json_token found[TL_MAX_ARG_COLUMNS];
    for (size_t i = 0; i < batch->arg_count; i++)
        keys[i] = tl_slice_of(plan->needs.arg_keys[i]);
    for (size_t row = 0; batch->args && row < batch->count; row++) {
        static const char no_args[2 + TL_PADDING] = "{}";
        tl_slice raw = batch->args[row].length ? batch->args[row] : (tl_slice){no_args, 2};
        bool sound = true;
        json->repaired = false;
        if (batch->arg_count)
            sound = tl_json_find(json, raw, keys, batch->arg_count, found);
        for (size_t i = 0; i < batch->arg_count; i++)
            tl_batch_values(batch, row)[i] =
                found[i].type ? tl_json_value(json, found[i], &batch->text) : tl_null();
        if (wants_text || plan->thorough)
            sound = tl_normalise_args(json, raw, scratch);
        if (wants_text)
            batch->args[row] = tl_slice_equal(raw, tl_buffer_slice(scratch))
                                   ? raw
                                   : tl_arena_copy(&batch->text, tl_buffer_slice(scratch));
        if (!sound || json->repaired)
            tl_problems_add(&piece->problems, sound ? TL_PROBLEM_BAD_STRING : TL_PROBLEM_BAD_ARGS,
                            batch->position[row], 1);
    }
}

bool tl_read_args(const tl_read_plan *plan, tl_parser *parser, tl_piece *piece) {
    if (!plan->makes_index)
        read_rows(plan, &parser->json, piece);
    return !parser->out_of_memory && !parser->json.string.failed && !piece->scratch.failed &&
           !piece->batch.text.failed;
}
