#include "analyses/kernel/report.h"

#include "query/outcome.h"
#include "query/timeline.h"
#include "query/window.h"

#include <stdlib.h>

#define STRETCHES                                                                                            \
    (KERNEL_BIT(KERNEL_RUN) | KERNEL_BIT(KERNEL_CPU) | KERNEL_BIT(KERNEL_BLIND) | KERNEL_BIT(KERNEL_WAIT))

/* A stretch has a row in every window that it overlaps, however few the events are. */
enum { MOST_COVERED_WINDOWS = 1000000 };

typedef struct {
    kernel_report *report;
    const kernel_operation *operation;
    int64_t begin_ns, end_ns; /* within the range */
} delivery;

static bool count_in(void *self, uint64_t window) {
    const delivery *d = self;
    kernel_report *report = d->report;
    const kernel_operation *operation = d->operation;
    report->analysis->count(report, operation, window);
    for (size_t i = 0; i < report->list_count && !operation->is_cut; i++) {
        const kernel_list *list = report->lists[i].list;
        if (!(list->kinds & report->listed_kinds & KERNEL_BIT(operation->kind)) ||
            (list->actions && !(list->actions & KERNEL_BIT(operation->action))) ||
            (operation->kind == KERNEL_WAIT && !operation->is_preempted))
            continue;
        int64_t order = list->view == TL_VIEW_TOP ? -kernel_measure(report, operation) : operation->ts;
        report->model.is_stopped |= !tl_listing_add(report->lists[i].listing, window, order, operation,
                                                    sizeof *operation, &report->error);
    }
    return !report->model.is_stopped;
}

static bool cover_in(void *self, uint64_t window) {
    const delivery *d = self;
    tl_period_window bounds = tl_window_bounds(d->report->run, window);
    int64_t ns = TL_MIN(d->end_ns, bounds.end_ns) - TL_MAX(d->begin_ns, bounds.begin_ns);
    d->report->analysis->cover(d->report, d->operation, window, (uint64_t)ns);
    return !d->report->model.is_stopped;
}

static bool check_windows(kernel_report *report, int64_t end_ns) {
    tl_i128 covered = (tl_i128)end_ns - TL_MAX(report->first_ns, report->model.first_ns);
    if (!report->run->window_ns || covered <= (tl_i128)report->run->window_ns * MOST_COVERED_WINDOWS)
        return true;
    report->model.is_stopped = true;
    return tl_fail(&report->error, TL_ERROR_INPUT,
                   "--refresh makes more than %d windows; give a longer one, or --begin and --end",
                   MOST_COVERED_WINDOWS);
}

static void observe(void *self, const kernel_operation *operation) {
    kernel_report *report = self;
    bool is_work = operation->kind != KERNEL_CPU && operation->kind != KERNEL_BLIND;
    report->seen += is_work;
    report->owned += operation->thread != 0;
    if (report->has_filters && !kernel_selects(report, operation))
        return;
    delivery d = {report, operation, TL_MAX(operation->ts, report->first_ns),
                  TL_MIN(operation->ts + operation->dur, report->last_ns)};
    bool starts_inside = operation->ts >= report->first_ns && operation->ts <= report->last_ns;
    bool covers = KERNEL_BIT(operation->kind) & STRETCHES && d.begin_ns < d.end_ns;
    report->kept += is_work && (starts_inside || covers);
    if (covers && check_windows(report, d.end_ns))
        tl_visit_windows(report->run, d.begin_ns, d.end_ns - 1, cover_in, &d);
    if (starts_inside && is_work)
        tl_visit_windows(report->run, operation->ts, operation->ts, count_in, &d);
    if (starts_inside && is_work && report->listener.hear)
        report->model.is_stopped |=
            !report->listener.hear(report->listener.context, report, operation, &report->error);
}

static bool follow(kernel_report *report, const tl_needs *needs, bool observes, tl_error *error) {
    kernel_model *model = &report->model;
    kernel_model_free(model);
    if (!kernel_model_start(model, &report->classes))
        return tl_out_of_memory(error);
    model->observe = observes ? observe : NULL;
    model->context = report;
    tl_timeline *timeline = tl_timeline_open(report->run, needs, NULL, false, error);
    bool ok = timeline;
    const tl_batch *batch;
    for (size_t row;
         ok && !model->is_stopped && (ok = tl_timeline_next(timeline, &batch, &row, error)) && batch;)
        kernel_model_feed(model, batch, row);
    tl_timeline_close(timeline);
    if (ok)
        kernel_model_finish(model);
    if (ok && report->error.status)
        *error = report->error;
    else if (ok && (model->is_stopped || tl_pool_failed(report->run->pool)))
        tl_out_of_memory(error);
    else
        return ok;
    return false;
}

static void add_commands(const kernel_analysis *analysis, uint64_t declared, tl_buffer *out) {
    for (const kernel_requirement *need = analysis->requirements; need->events; need++)
        if (need->events & ~declared)
            tl_buffer_printf(out, "\n  lttng enable-event --kernel %s", need->names);
}

static bool meets_requirements(const kernel_analysis *analysis, uint64_t declared) {
    bool has_any = false;
    for (const kernel_requirement *need = analysis->requirements; need->events; need++) {
        bool is_met = !(need->events & ~declared);
        if (!is_met && !need->is_optional)
            return false;
        has_any |= is_met;
    }
    return has_any;
}

/* This reaches traces of every format. Those that know no picker would want a key for each value. */
static bool open_sources(tl_run *run, tl_needs needs, tl_error *error) {
    needs.arg_count = 0;
    return tl_fold_nothing(run, &needs, error);
}

static bool open_trace(const tl_analysis *command, tl_run *run, kernel_classes *classes, tl_needs *needs,
                       tl_error *error) {
    const kernel_analysis *analysis = command->details;
    *needs = kernel_classes_start(classes, run->pool, analysis->kinds);
    if (!open_sources(run, *needs, error))
        return false;
    if (classes->rival)
        return tl_fail(error, TL_ERROR_INPUT,
                       "%s follows one kernel, and there are several traces; give one of them:\n  %s\n  %s",
                       command->command.name, classes->source->path, classes->rival->path);
    if (meets_requirements(analysis, classes->declared))
        return true;
    tl_buffer commands = {0};
    add_commands(analysis, classes->declared, &commands);
    tl_error_set(error, TL_ERROR_INPUT, "%s: %s needs kernel events that the trace lacks. Record with:%s",
                 classes->source ? classes->source->path : run->settings->paths.items[0],
                 command->command.name, tl_buffer_string(&commands));
    tl_buffer_free(&commands);
    return false;
}

bool kernel_check(const tl_analysis *analysis, tl_run *run, tl_error *error) {
    kernel_classes classes;
    tl_needs needs;
    return open_trace(analysis, run, &classes, &needs, error);
}

static void describe(void *self, const void *record, tl_table *page, tl_value *cells) {
    (void)page;
    const struct kernel_open_list *open = self;
    for (size_t i = 0; i < open->list->schema.count; i++)
        cells[i] = kernel_cell(open->report, record, open->cells[i]);
}

static bool open_lists(kernel_report *report, tl_answer *answer, tl_error *error) {
    size_t count = 0;
    for (const kernel_list *list = report->analysis->lists; list->view; list++)
        count += (list->view & report->views) != 0;
    for (const kernel_list *list = report->analysis->lists; list->view; list++) {
        if (!(list->view & report->views))
            continue;
        struct kernel_open_list *open = &report->lists[report->list_count++];
        *open = (struct kernel_open_list){report, list};
        for (size_t i = 0; i < list->schema.count; i++)
            if (!kernel_find_cell(list->schema.columns[i].name, &open->cells[i], error))
                return false;
        bool is_top = list->view == TL_VIEW_TOP;
        tl_listing_plan plan = {&list->schema,
                                list->title,
                                is_top ? TL_LAYOUT_GRID : TL_LAYOUT_LOG,
                                is_top ? report->run->top_limit : report->run->log_limit,
                                report->run->memory / 4 * 3 / TL_MAX(count, 1),
                                describe,
                                open};
        open->listing = tl_listing_new(report->run, &plan, answer, error);
        if (!open->listing)
            return false;
    }
    return true;
}

static void add_notices(kernel_report *report) {
    tl_run *run = report->run;
    const char *path = report->classes.source->path;
    tl_source_walk walk = {0};
    for (tl_source *source; (source = tl_next_source(run, &walk));)
        tl_source_notice(source, TL_NOTICE_SKIPPED, TL_NO_OFFSET,
                         source->reading.is_trace && source != report->classes.source,
                         "it is no kernel trace");
    tl_buffer message = {0};
    for (const kernel_requirement *need = report->analysis->requirements; need->events; need++) {
        bool is_lacking = need->events & ~report->classes.declared;
        message.length = 0;
        tl_buffer_printf(&message, "the trace %s these events: %s",
                         is_lacking ? "lacks" : "has nothing to report from", need->names);
        tl_notices_add(&run->notices, is_lacking ? TL_NOTICE_UNKNOWN : TL_NOTICE_EMPTY, path, TL_NO_OFFSET,
                       is_lacking || !report->seen, tl_buffer_string(&message));
    }
    tl_buffer_free(&message);
    tl_notices_add(&run->notices, TL_NOTICE_EMPTY, NULL, TL_NO_OFFSET, report->seen && !report->kept,
                   "nothing is selected; stats gives the trace's time range");
    tl_notices_add(
        &run->notices, TL_NOTICE_UNKNOWN, path, TL_NO_OFFSET,
        report->first_ns < report->model.shared_first_ns || report->last_ns > report->model.shared_last_ns,
        "some CPUs were recorded for only part of this time, so work is missing and durations may be too long; --intersect leaves that part out");
    kernel_model_add_notices(&report->model, path, &run->notices);
}

static bool check_threads(const kernel_report *report, tl_error *error) {
    bool has_work = report->seen || report->model.problems[KERNEL_UNOWNED_CALL];
    return !report->analysis->needs_threads || report->classes.declared & KERNEL_EVENT_BIT(SWITCH) ||
           report->owned || !has_work ||
           tl_fail(error, TL_ERROR_INPUT,
                   "%s: the trace does not say which thread did what. Record with one of:\n"
                   "  lttng enable-event --kernel sched_switch\n  lttng add-context --kernel --type tid",
                   report->classes.source->path);
}

static void free_report(void *self) {
    kernel_report *report = self;
    kernel_model_free(&report->model);
    for (size_t i = 0; i < KERNEL_FAMILIES; i++)
        kernel_free_groups(&report->families[i]);
    kernel_set *sets[] = {&report->tids, &report->cpus, &report->own_sets[0], &report->own_sets[1]};
    for (size_t i = 0; i < TL_COUNT(sets); i++)
        tl_map_free(&sets[i]->numbers);
    tl_buffer_free(&report->named);
    tl_distributions_free(&report->distributions);
    free(report);
}

static bool read_options(kernel_report *report, tl_error *error) {
    const kernel_analysis *analysis = report->analysis;
    const tl_settings *settings = report->run->settings;
    report->views = tl_read_views(settings, report->listener.hear ? 0 : analysis->usual_views);
    report->listed_kinds = analysis->kinds;
    for (size_t i = 0; i < KERNEL_FAMILIES; i++)
        report->families[i] = tl_map_make(1 + KERNEL_KEYS, sizeof(kernel_group));
    lttng_set_limits(report->run);
    return tl_distributions_start(&report->distributions, settings, error) &&
           kernel_read_selection(report, error) &&
           (!analysis->read_options || analysis->read_options(report, error)) &&
           (!report->views || kernel_check_sort(report, error));
}

/* A thread's last name is known only at the end, so choosing by it takes a pass of its own. */
bool kernel_answer_aloud(const tl_analysis *command, tl_run *run, kernel_listener listener, tl_answer *answer,
                         tl_error *error) {
    const kernel_analysis *analysis = command->details;
    kernel_report *report = calloc(1, sizeof *report);
    if (!tl_answer_add_pages(answer, (tl_pages){report, NULL, free_report}, error))
        return false;
    report->analysis = analysis;
    report->run = run;
    report->listener = listener;
    tl_needs needs;
    if (!read_options(report, error) || !open_trace(command, run, &report->classes, &needs, error) ||
        !open_lists(report, answer, error))
        return false;
    report->first_ns = TL_MAX(run->first_ns, report->classes.source->reading.shared_first_ns);
    report->last_ns = TL_MIN(run->last_ns, report->classes.source->reading.shared_last_ns);
    if (report->has_names && !(follow(report, &needs, false, error) && kernel_choose_named(report, error) &&
                               open_sources(run, needs, error)))
        return false;
    if (!follow(report, &needs, true, error) || !check_threads(report, error))
        return false;
    run->covered_first_ns = report->first_ns = TL_MAX(report->first_ns, report->model.first_ns);
    run->covered_last_ns = report->last_ns = TL_MIN(report->last_ns, report->model.last_ns);
    add_notices(report);
    return kernel_add_tables(report, answer, error) &&
           (!(report->views & TL_VIEW_FREQ) ||
            tl_distributions_finish(&report->distributions, run, &analysis->histogram, analysis->name_series,
                                    report, answer, error)) &&
           lttng_reshape(run, command->command.name, report->views, answer, error);
}

bool kernel_answer(const tl_analysis *command, tl_run *run, tl_answer *answer, tl_error *error) {
    return kernel_answer_aloud(command, run, (kernel_listener){0}, answer, error);
}

const tl_schema *kernel_schema(const tl_analysis *command, size_t index) {
    const kernel_analysis *analysis = command->details;
    for (const kernel_tally *tally = analysis->tallies; tally->views; tally++)
        if (!index--)
            return &tally->schema;
    for (const kernel_list *list = analysis->lists; list->view; list++)
        if ((list == analysis->lists || strcmp(list->schema.name, list[-1].schema.name) != 0) && !index--)
            return &list->schema;
    return index ? NULL : &analysis->histogram;
}
