#include "analyses/gpu/report.h"

#include <stdlib.h>

enum { USUAL_KERNEL_WAIT_NS = 30000 };

static const struct {
    const char *view;
    const tl_sheet_kind *kind;
    bool (*fill)(gpu_report *report, tl_sheet *sheet);
} sheets[] = {
    {"ranks", &gpu_ranks_sheet, gpu_fill_ranks},
    {"ranks", &gpu_kinds_sheet, gpu_fill_kinds},
    {"streams", &gpu_streams_sheet, gpu_fill_streams},
    {"kernels", &gpu_kernels_sheet, gpu_fill_kernels},
    {"kernels", &gpu_operators_sheet, gpu_fill_operators},
    {"launches", &gpu_launches_sheet, gpu_fill_launches},
    {"steps", &gpu_steps_sheet, gpu_fill_steps},
    {"steps", &gpu_stragglers_sheet, gpu_fill_stragglers},
};

static const tl_column log_columns[] = {{"ts_ns", TL_ROLE_TIME_NS},
                                        {"dur_ns", TL_ROLE_NS},
                                        {"rank"},
                                        {"device"},
                                        {"stream"},
                                        {"kind", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                        {"step", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                        {"correlation", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                        {"launch", TL_ROLE_LABEL, TL_SHOW_NEVER},
                                        {"launch_ts_ns", TL_ROLE_TIME_NS, TL_SHOW_NEVER},
                                        {"launch_dur_ns", TL_ROLE_NS, TL_SHOW_NEVER},
                                        {"delay_ns", TL_ROLE_NS},
                                        {"operator"},
                                        {"name"},
                                        GPU_FILE_COLUMN};
static const tl_schema log_schema = TL_SCHEMA("gpu_log", "Every kernel, copy and memset", log_columns);

static void describe(void *self, const void *record, tl_table *page, tl_value *cells) {
    (void)page;
    const tl_pool *pool = ((const gpu_report *)self)->run->pool;
    const gpu_entry *entry = record;
    const gpu_work *work = &entry->work;
    *cells++ = gpu_time(entry->profile, work->ts);
    *cells++ = tl_int(work->dur);
    *cells++ = gpu_rank(entry->profile);
    *cells++ = tl_track_value(pool, work->device);
    *cells++ = tl_track_value(pool, work->stream);
    *cells++ = tl_text(tl_slice_of(gpu_kind_names[work->role]));
    *cells++ = tl_int_or_null(entry->step);
    *cells++ = tl_int_or_null(work->correlation);
    *cells++ = tl_pooled(pool, work->launch.name);
    *cells++ = gpu_time(entry->profile, work->launch.ts);
    *cells++ = tl_int_or_null(work->launch.dur);
    *cells++ = work->launch.ts == TL_NONE ? tl_null() : tl_int(gpu_delay(work));
    *cells++ = tl_pooled(pool, work->launch.operator_name);
    *cells++ = gpu_kernel_name(self, work->name);
    *cells = tl_text(tl_slice_of(entry->profile->source->path));
}

static bool is_shown(const tl_settings *settings, size_t sheet) {
    bool has_views = tl_setting_text(settings, "log");
    for (size_t i = 0; i < TL_COUNT(sheets); i++)
        has_views |= tl_setting_text(settings, sheets[i].view) != NULL;
    return !has_views || tl_setting_text(settings, sheets[sheet].view);
}

static void free_report(void *self) {
    gpu_report *report = self;
    tl_sorter_free(report->records.host_spans);
    tl_sorter_free(report->records.by_correlation);
    tl_sorter_free(report->by_time);
    for (size_t i = 0; i < report->profiles.count; i++)
        free(report->profiles.items[i].steps.items);
    free(report->profiles.items);
    for (size_t i = 0; i < report->tallies[GPU_KERNELS].count; i++)
        tl_summary_free(&((gpu_kernel *)tl_map_value(&report->tallies[GPU_KERNELS], i))->durations);
    for (size_t i = 0; i < report->tallies[GPU_LAUNCHES].count; i++)
        tl_summary_free(&((gpu_launches *)tl_map_value(&report->tallies[GPU_LAUNCHES], i))->delays);
    for (size_t i = 0; i < GPU_TALLIES; i++)
        tl_map_free(&report->tallies[i]);
    free(report);
}

static bool start_report(gpu_report *report, tl_run *run, tl_answer *answer, tl_error *error) {
    static const size_t sizes[GPU_TALLIES] = {sizeof(gpu_busy),    sizeof(gpu_busy),     sizeof(gpu_stream),
                                              sizeof(gpu_kernel),  sizeof(gpu_operator), sizeof(gpu_operator),
                                              sizeof(gpu_launches)};
    const char *step = tl_setting_text(run->settings, "step");
    *report = (gpu_report){run, step ? step : "ProfilerStep#*", USUAL_KERNEL_WAIT_NS,
                           tl_setting_text(run->settings, "log"), run->settings->for_people};
    for (size_t i = 0; i < GPU_TALLIES; i++)
        report->tallies[i] = tl_map_make(GPU_KEY_WORDS, sizes[i]);
    const tl_sheet_kind *shown[TL_COUNT(sheets)];
    size_t count = 0;
    for (size_t i = 0; i < TL_COUNT(sheets); i++)
        if (is_shown(run->settings, i)) {
            shown[count++] = sheets[i].kind;
            report->needs_launches |= strcmp(sheets[i].view, "ranks") != 0;
        }
    if (!tl_sheets_check_sort(run, shown, count, error) ||
        !tl_setting_amount(run->settings, "kernel-wait", TL_MEASURE_TIME, &report->kernel_wait_ns, error))
        return false;
    tl_listing_plan plan = {&log_schema,     NULL,     TL_LAYOUT_LOG, run->log_limit,
                            run->memory / 4, describe, report};
    return !tl_setting_text(run->settings, "log") ||
           (report->log = tl_listing_new(run, &plan, answer, error));
}

static bool holds_several_ranks(const tl_source *source) {
    const tl_map *ranks = &source->facts.process_ranks;
    for (size_t i = 1; i < ranks->count; i++)
        if (*(const int64_t *)tl_map_value(ranks, i) != *(const int64_t *)tl_map_value(ranks, 0))
            return true;
    return false;
}

static void add_notices(const gpu_report *report) {
    tl_run *run = report->run;
    for (size_t i = 0; report->records.seen && i < report->profiles.count; i++) {
        const tl_source *source = report->profiles.items[i].source;
        tl_notices_add(&run->notices, TL_NOTICE_AMBIGUOUS, source->path, TL_NO_OFFSET,
                       holds_several_ranks(source),
                       "it holds several ranks, which are taken for one; give a file for each rank");
    }
    bool has_steps = false;
    for (size_t i = 0; i < report->profiles.count; i++)
        has_steps |= report->profiles.items[i].steps.count > 0;
    tl_notices_add(
        &run->notices, TL_NOTICE_EMPTY, NULL, TL_NO_OFFSET, !report->records.seen,
        "no event is a GPU's kernel, copy or memset with a time of its own; in PyTorch, profile with "
        "ProfilerActivity.CUDA, and for a Hatchet file use tree");
    tl_notices_add(&run->notices, TL_NOTICE_UNFINISHED, NULL, TL_NO_OFFSET, report->records.unmeasured,
                   "GPU work of unknown duration is left out");
    tl_notices_add(
        &run->notices, TL_NOTICE_UNKNOWN, NULL, TL_NO_OFFSET, report->needs_launches ? report->unlaunched : 0,
        "GPU work has no launch in the profile, so its delay and why its stream idled are unknown");
    tl_notices_add(&run->notices, TL_NOTICE_EMPTY, NULL, TL_NO_OFFSET,
                   report->needs_launches && !has_steps && tl_setting_text(run->settings, "step"),
                   "no span's name matches --step");
}

/* People see a row's file only where its rank does not tell it from the others. */
static void show_files(const gpu_report *report, tl_answer *answer, size_t first_table) {
    tl_map ranks = tl_map_make(2, 0);
    for (size_t i = 0; i < report->profiles.count; i++) {
        const tl_facts *facts = &report->profiles.items[i].source->facts;
        tl_map_put(&ranks, (uint64_t[]){facts->has_rank, facts->has_rank ? (uint64_t)facts->rank : 0});
    }
    for (size_t i = first_table; ranks.count < report->profiles.count && i < answer->tables.count; i++) {
        tl_table *table = answer->tables.items[i];
        table->columns.items[tl_column_index(table->columns.items, table->columns.count, "file")].show = 0;
    }
    tl_map_free(&ranks);
}

static bool answer_gpu(const tl_analysis *self, tl_run *run, tl_answer *answer, tl_error *error) {
    (void)self;
    gpu_report *report = calloc(1, sizeof *report);
    if (!tl_answer_add_pages(answer, (tl_pages){report, NULL, free_report}, error) ||
        !start_report(report, run, answer, error) || !gpu_gather(report, error) ||
        !gpu_find_launches(report, error) || !gpu_sweep(report, error))
        return false;
    add_notices(report);
    size_t first_table = answer->tables.count;
    for (size_t i = 0; i < TL_COUNT(sheets); i++) {
        if (!is_shown(run->settings, i))
            continue;
        tl_sheet sheet;
        tl_sheet_open(&sheet, run, sheets[i].kind, answer);
        sheet.failed |= !sheets[i].fill(report, &sheet);
        if (!tl_sheet_close(&sheet, error))
            return false;
    }
    show_files(report, answer, first_table);
    return true;
}

static const tl_schema *schema_at(const tl_analysis *self, size_t index) {
    (void)self;
    return index < TL_COUNT(sheets)    ? &sheets[index].kind->schema
           : index == TL_COUNT(sheets) ? &log_schema
                                       : NULL;
}

const tl_analysis tl_gpu = {
    {.name = "gpu",
     .summary = "GPU time by rank: compute, communication, idling, kernels, launches and steps",
     .description =
         "Reads PyTorch's profiles, Proton's chrome_trace and our recorder's. Each file is one rank. Times are\n"
         "unions of kernels, copies and memsets, and --where and --begin choose among those. With no view\n"
         "named, all but --log are shown.",
     .examples = "tracelode gpu profiles/\n"
                 "tracelode gpu profiles/ --kernels --where 'rank == 0' --limit 30\n"
                 "tracelode gpu profile.json --steps --step 'iteration*'\n",
     .options =
         (const tl_option[]){
             {"ranks", NULL, "compute, communication, overlap and idle time"},
             {"streams", NULL, "why each stream idled"},
             {"kernels", NULL, "the top kernels, and the operators that launched them"},
             {"launches", NULL, "the delay from a launch to its work"},
             {"steps", NULL, "each step's times, and its straggler"},
             {"log", NULL, "every kernel, copy and memset, with its launch"},
             {"step", "GLOB", "the name of the spans that are steps (default: ProfilerStep#*)"},
             {"kernel-wait", "D",
              "a shorter gap before queued work is the GPU's own overhead (default: 30us)"},
             {0}},
     .screen_rows = 10},
    answer_gpu,
    schema_at,
};
