#include "analyses/gpu/report.h"

enum { COMPUTE = 1 << GPU_COMPUTE, COMMUNICATION = 1 << GPU_COMMUNICATION, MEMORY = 1 << GPU_MEMORY };

tl_value *gpu_new_row(const gpu_report *report, tl_sheet *sheet, const uint64_t *key) {
    const gpu_profile *profile = &report->profiles.items[key[GPU_PROFILE]];
    tl_value *cells = tl_sheet_row(sheet, key[GPU_WINDOW]);
    cells[0] = gpu_rank(profile);
    cells[sheet->kind->schema.count - 1] = tl_text(tl_slice_of(profile->source->path));
    return cells + 1;
}

tl_value gpu_kernel_name(const gpu_report *report, tl_string_id name) {
    tl_slice text = tl_pool_text(report->run->pool, name);
    if (!report->for_people || !text.length || text.data[text.length - 1] != ')')
        return tl_pooled(report->run->pool, name);
    if (tl_slice_starts(text, TL_LITERAL("void ")))
        text = tl_slice_from(text, strlen("void "));
    size_t open = text.length - 1;
    for (size_t depth = 1; depth && open; depth -= text.data[open] == '(')
        depth += text.data[--open] == ')';
    /* After a space it is a copy's direction. */
    return tl_text(open && text.data[open - 1] != ' ' ? (tl_slice){text.data, open} : text);
}

void gpu_fill_busy(const gpu_busy *busy, tl_value *cells) {
    const tl_cover *cover = &busy->cover;
    uint64_t span_ns = tl_cover_span(cover);
    uint64_t compute_ns = tl_cover_time(cover, COMPUTE, 0);
    uint64_t communication_ns = tl_cover_time(cover, COMMUNICATION, 0);
    uint64_t exposed_ns = tl_cover_time(cover, COMMUNICATION, COMPUTE);
    *cells++ = tl_uint(span_ns);
    *cells++ = tl_uint(cover->ns[0]);
    *cells++ = tl_uint(compute_ns);
    *cells++ = tl_uint(communication_ns);
    *cells++ = tl_uint(communication_ns - exposed_ns);
    *cells++ = tl_uint(tl_cover_time(cover, MEMORY, 0));
    *cells++ = tl_uint(tl_cover_time(cover, GPU_ANY_LAYER, COMPUTE));
    *cells++ = tl_uint(exposed_ns);
    *cells++ = tl_ratio(cover->ns[0], span_ns, 100);
    *cells++ = tl_ratio(compute_ns, span_ns, 100);
    *cells++ = tl_ratio(communication_ns - exposed_ns, communication_ns, 100);
    *cells = tl_uint(busy->count);
}

static const tl_column rank_columns[] = {GPU_RANK_COLUMN, GPU_BUSY_COLUMNS, GPU_FILE_COLUMN};
const tl_sheet_kind gpu_ranks_sheet = {TL_SCHEMA("gpu_ranks", "GPU time by rank", rank_columns)};

bool gpu_fill_ranks(gpu_report *report, tl_sheet *sheet) {
    const tl_map *ranks = &report->tallies[GPU_RANKS];
    for (size_t i = 0; i < ranks->count; i++)
        gpu_fill_busy(tl_map_value(ranks, i), gpu_new_row(report, sheet, tl_map_key(ranks, i)));
    return true;
}

static const tl_column kind_columns[] = {GPU_RANK_COLUMN,
                                         {"running"},
                                         {"total_ns", TL_ROLE_NS, TL_SHOW_BAR},
                                         {"percent", TL_ROLE_PERCENT},
                                         GPU_FILE_COLUMN};
const tl_sheet_kind gpu_kinds_sheet = {TL_SCHEMA("gpu_kinds", "Busy time by what runs", kind_columns),
                                       "total_ns"};

bool gpu_fill_kinds(gpu_report *report, tl_sheet *sheet) {
    const tl_map *ranks = &report->tallies[GPU_RANKS];
    for (size_t i = 0; i < ranks->count; i++) {
        const tl_cover *cover = &((gpu_busy *)tl_map_value(ranks, i))->cover;
        for (unsigned layers = 1; layers <= GPU_ANY_LAYER; layers++) {
            if (!cover->ns[layers])
                continue;
            tl_buffer running = {0};
            for (size_t kind = 0; kind < GPU_KINDS; kind++)
                if (layers >> kind & 1)
                    tl_buffer_printf(&running, "%s%s", running.length ? " + " : "", gpu_kind_names[kind]);
            tl_value *cells = gpu_new_row(report, sheet, tl_map_key(ranks, i));
            cells[0] = tl_sheet_keep(sheet, &running);
            cells[1] = tl_uint(cover->ns[layers]);
            cells[2] = tl_ratio(cover->ns[layers], tl_cover_time(cover, GPU_ANY_LAYER, 0), 100);
        }
    }
    return true;
}

static const tl_column stream_columns[] = {GPU_RANK_COLUMN,
                                           {"device", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
                                           {"stream"},
                                           {"count", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
                                           {"busy_ns", TL_ROLE_NS},
                                           {"idle_ns", TL_ROLE_NS},
                                           {"host_wait_ns", TL_ROLE_NS},
                                           {"kernel_wait_ns", TL_ROLE_NS},
                                           {"other_wait_ns", TL_ROLE_NS},
                                           {"unknown_wait_ns", TL_ROLE_NS, TL_SHOW_IF_ROOM},
                                           {"host_wait_percent", TL_ROLE_PERCENT, TL_SHOW_NEVER},
                                           GPU_FILE_COLUMN};
const tl_sheet_kind gpu_streams_sheet = {TL_SCHEMA("gpu_streams", "Why each stream idled", stream_columns),
                                         "busy_ns"};

bool gpu_fill_streams(gpu_report *report, tl_sheet *sheet) {
    const tl_map *streams = &report->tallies[GPU_STREAMS];
    for (size_t i = 0; i < streams->count; i++) {
        const uint64_t *key = tl_map_key(streams, i);
        const gpu_stream *stream = tl_map_value(streams, i);
        uint64_t idle_ns = 0;
        for (size_t cause = 0; cause < GPU_CAUSES; cause++)
            idle_ns += stream->idle_ns[cause];
        tl_value *cells = gpu_new_row(report, sheet, key);
        *cells++ = tl_track_value(report->run->pool, (int64_t)key[GPU_FIRST]);
        *cells++ = tl_track_value(report->run->pool, (int64_t)key[GPU_SECOND]);
        *cells++ = tl_uint(stream->count);
        *cells++ = tl_uint(stream->busy_ns);
        *cells++ = tl_uint(idle_ns);
        for (size_t cause = 0; cause < GPU_CAUSES; cause++)
            *cells++ = tl_uint(stream->idle_ns[cause]);
        *cells = tl_ratio(stream->idle_ns[GPU_HOST_WAIT], idle_ns, 100);
    }
    return true;
}

static const tl_column kernel_columns[] = {GPU_RANK_COLUMN,
                                           {"name"},
                                           {"kind", TL_ROLE_LABEL, TL_SHOW_IF_ROOM},
                                           {"operator", TL_ROLE_LABEL, TL_SHOW_IF_KNOWN},
                                           {"operators", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
                                           {"count", TL_ROLE_AMOUNT},
                                           TL_DURATION_COLUMNS,
                                           {"bytes", TL_ROLE_BYTES, TL_SHOW_NEVER},
                                           {"bandwidth", TL_ROLE_RATE, TL_SHOW_IF_KNOWN | TL_SHOW_IF_ROOM},
                                           GPU_FILE_COLUMN};
const tl_sheet_kind gpu_kernels_sheet = {TL_SCHEMA("gpu_kernels", "Top kernels", kernel_columns), "total_ns"};

bool gpu_fill_kernels(gpu_report *report, tl_sheet *sheet) {
    const tl_map *kernels = &report->tallies[GPU_KERNELS];
    for (size_t i = 0; i < kernels->count; i++) {
        const uint64_t *key = tl_map_key(kernels, i);
        gpu_kernel *kernel = tl_map_value(kernels, i);
        tl_value *cells = gpu_new_row(report, sheet, key);
        *cells++ = gpu_kernel_name(report, (tl_string_id)key[GPU_FIRST]);
        *cells++ = tl_text(tl_slice_of(gpu_kind_names[key[GPU_FIRST] >> 32]));
        *cells++ = tl_pooled(report->run->pool, kernel->operator_name);
        *cells++ = tl_uint(kernel->operators);
        *cells++ = tl_uint(kernel->durations.sums.count);
        tl_summary_fill(&kernel->durations, cells);
        if (!kernel->has_bytes)
            continue;
        cells[TL_SUMMARY_COLUMNS] = tl_wide(kernel->bytes);
        cells[TL_SUMMARY_COLUMNS + 1] = tl_ratio(kernel->bytes, kernel->durations.sums.sum, 1e9);
    }
    return true;
}

static const tl_column operator_columns[] = {GPU_RANK_COLUMN,
                                             {"operator"},
                                             {"count", TL_ROLE_AMOUNT},
                                             {"total_ns", TL_ROLE_NS, TL_SHOW_BAR},
                                             {"kernels", TL_ROLE_AMOUNT, TL_SHOW_IF_ROOM},
                                             {"top_kernel"},
                                             GPU_FILE_COLUMN};
const tl_sheet_kind gpu_operators_sheet = {
    TL_SCHEMA("gpu_operators", "GPU time by the operator that launched it", operator_columns), "total_ns"};

bool gpu_fill_operators(gpu_report *report, tl_sheet *sheet) {
    const tl_map *operators = &report->tallies[GPU_OPERATORS];
    for (size_t i = 0; i < operators->count; i++) {
        const uint64_t *key = tl_map_key(operators, i);
        const gpu_operator *sum = tl_map_value(operators, i);
        tl_value *cells = gpu_new_row(report, sheet, key);
        *cells++ = tl_pooled(report->run->pool, (tl_string_id)key[GPU_FIRST]);
        *cells++ = tl_uint(sum->count);
        *cells++ = tl_wide(sum->ns);
        *cells++ = tl_uint(sum->kernels);
        *cells = gpu_kernel_name(report, sum->kernel);
    }
    return true;
}

static const tl_column launch_columns[] = {GPU_RANK_COLUMN,
                                           {"launch"},
                                           {"count", TL_ROLE_AMOUNT},
                                           TL_DURATION_COLUMNS,
                                           {"host_ns", TL_ROLE_NS, TL_SHOW_IF_ROOM},
                                           {"device_ns", TL_ROLE_NS, TL_SHOW_IF_ROOM},
                                           {"brief_kernels", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
                                           {"slow_launches", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
                                           {"late_starts", TL_ROLE_AMOUNT, TL_SHOW_NEVER},
                                           GPU_FILE_COLUMN};
const tl_sheet_kind gpu_launches_sheet = {
    TL_SCHEMA("gpu_launches", "Delay from a launch's end to its work's start", launch_columns), "total_ns"};

bool gpu_fill_launches(gpu_report *report, tl_sheet *sheet) {
    const tl_map *all = &report->tallies[GPU_LAUNCHES];
    for (size_t i = 0; i < all->count; i++) {
        gpu_launches *launches = tl_map_value(all, i);
        tl_value *cells = gpu_new_row(report, sheet, tl_map_key(all, i));
        *cells++ = tl_pooled(report->run->pool, (tl_string_id)tl_map_key(all, i)[GPU_FIRST]);
        *cells++ = tl_uint(launches->delays.sums.count);
        tl_summary_fill(&launches->delays, cells);
        cells += TL_SUMMARY_COLUMNS;
        *cells++ = tl_wide(launches->host_ns);
        *cells++ = tl_wide(launches->device_ns);
        *cells++ = tl_uint(launches->brief);
        *cells++ = tl_uint(launches->slow);
        *cells = tl_uint(launches->late);
    }
    return true;
}
