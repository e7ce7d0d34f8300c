/* One reading of a kernel trace, whose operations go to one report or to several. */
#include "analyses/kernel/report.h"
#include "query/outcome.h"
#include "query/timeline.h"

#include <stdlib.h>

/* Lists name threads while their pages are read, so the answer keeps it. */
typedef struct {
    tl_run *run;
    kernel_classes classes;
    tl_needs needs;
    kernel_model model;
    kernel_report *reports[KERNEL_MOST_PARTS];
    size_t count;
} pass;

static void free_pass(void *self) {
    kernel_model_free(&((pass *)self)->model);
    free(self);
}

static pass *new_pass(tl_run *run, tl_answer *answer, tl_error *error) {
    pass *p = calloc(1, sizeof *p);
    if (!tl_answer_add_pages(answer, (tl_pages){.state = p, .free = free_pass}, error))
        return NULL;
    p->run = run;
    return p;
}

static bool add_report(pass *p, const kernel_part *part, tl_answer *answer, tl_error *error) {
    p->reports[p->count] = kernel_report_new(part, p->run, &p->classes, &p->model, answer, error);
    return p->reports[p->count++];
}

/* This reaches traces of every format. Those that know no picker would want a key for each value. */
static bool open_sources(const pass *p, tl_error *error) {
    tl_needs needs = p->needs;
    needs.arg_count = 0;
    return tl_fold_nothing(p->run, &needs, error);
}

static bool open_trace(pass *p, const char *command, unsigned kinds, tl_error *error) {
    p->needs = kernel_classes_start(&p->classes, p->run->pool, kinds);
    return open_sources(p, error) &&
           (!p->classes.rival ||
            tl_fail(error, TL_ERROR_INPUT,
                    "%s follows one kernel, and there are several traces; give one of them:\n  %s\n  %s",
                    command, p->classes.source->path, p->classes.rival->path));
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

static bool open_for(pass *p, const tl_analysis *command, tl_error *error) {
    const kernel_analysis *analysis = command->details;
    if (!open_trace(p, command->command.name, analysis->kinds, error))
        return false;
    if (meets_requirements(analysis, p->classes.declared))
        return true;
    tl_buffer commands = {0};
    for (const kernel_requirement *need = analysis->requirements; need->events; need++)
        if (need->events & ~p->classes.declared)
            tl_buffer_printf(&commands, "\n  lttng enable-event --kernel %s", need->names);
    tl_error_set(error, TL_ERROR_INPUT, "%s: %s needs kernel events that the trace lacks. Record with:%s",
                 p->classes.source ? p->classes.source->path : p->run->settings->paths.items[0],
                 command->command.name, tl_buffer_string(&commands));
    tl_buffer_free(&commands);
    return false;
}

bool kernel_check(const tl_analysis *command, tl_run *run, tl_error *error) {
    return open_for(&(pass){run}, command, error);
}

static void observe(void *self, const kernel_operation *operation) {
    const pass *p = self;
    for (size_t i = 0; i < p->count; i++)
        if (p->reports[i]->analysis->kinds & KERNEL_BIT(operation->kind))
            kernel_report_observe(p->reports[i], operation);
}

static bool explain_stop(const pass *p, tl_error *error) {
    for (size_t i = 0; i < p->count; i++)
        if (p->reports[i]->error.status) {
            *error = p->reports[i]->error;
            return false;
        }
    return tl_out_of_memory(error);
}

static bool follow(pass *p, bool observes, tl_error *error) {
    kernel_model *model = &p->model;
    kernel_model_free(model);
    if (!kernel_model_start(model, &p->classes))
        return tl_out_of_memory(error);
    model->observe = observes ? observe : NULL;
    model->context = p;
    tl_timeline *timeline = tl_timeline_open(p->run, &p->needs, NULL, false, error);
    bool ok = timeline;
    const tl_batch *batch;
    for (size_t row;
         ok && !model->is_stopped && (ok = tl_timeline_next(timeline, &batch, &row, error)) && batch;)
        kernel_model_feed(model, batch, row);
    tl_timeline_close(timeline);
    if (ok)
        kernel_model_finish(model);
    return ok && ((!model->is_stopped && !tl_pool_failed(p->run->pool)) || explain_stop(p, error));
}

static void add_notices(const pass *p) {
    tl_source_walk walk = {0};
    for (tl_source *source; (source = tl_next_source(p->run, &walk));)
        tl_source_notice(source, TL_NOTICE_SKIPPED, TL_NO_OFFSET,
                         source->reading.is_trace && source != p->classes.source, "it is no kernel trace");
    const char *path = p->classes.source->path;
    tl_notices_add(
        &p->run->notices, TL_NOTICE_UNKNOWN, path, TL_NO_OFFSET,
        p->run->covered_first_ns < p->model.shared_first_ns ||
            p->run->covered_last_ns > p->model.shared_last_ns,
        "some CPUs were recorded for only part of this time, so work is missing and durations may be too long; --intersect leaves that part out");
    kernel_model_add_notices(&p->model, path, &p->run->notices);
}

/* A thread's last name is known only at the end, so choosing by it takes a reading of its own. */
static bool answer_alone(const kernel_part *part, tl_run *run, tl_answer *answer, tl_error *error) {
    pass *p = new_pass(run, answer, error);
    if (!p || !add_report(p, part, answer, error) || !open_for(p, part->command, error))
        return false;
    kernel_report *report = p->reports[0];
    if (!kernel_report_begin(report, answer, error) ||
        (report->has_names &&
         !(follow(p, false, error) && kernel_choose_named(report, error) && open_sources(p, error))) ||
        !follow(p, true, error) || !kernel_check_threads(report, error) ||
        !kernel_report_finish(report, answer, error))
        return false;
    add_notices(p);
    return true;
}

bool kernel_answer(const tl_analysis *command, tl_run *run, tl_answer *answer, tl_error *error) {
    const kernel_analysis *analysis = command->details;
    return answer_alone(&(kernel_part){command, analysis->usual_views}, run, answer, error);
}

bool kernel_answer_aloud(const tl_analysis *command, tl_run *run, kernel_listener listener, tl_answer *answer,
                         tl_error *error) {
    return answer_alone(&(kernel_part){command, 0, listener}, run, answer, error);
}

bool kernel_answer_parts(const kernel_part *parts, size_t count, tl_run *run, tl_answer *answer,
                         tl_error *error) {
    pass *p = new_pass(run, answer, error);
    unsigned kinds = 0;
    for (size_t i = 0; i < count; i++)
        kinds |= ((const kernel_analysis *)parts[i].command->details)->kinds;
    if (!p || !open_trace(p, parts[0].command->command.name, kinds, error))
        return false;
    p->classes.wanted = 0;
    for (size_t i = 0; i < count; i++) {
        const kernel_analysis *analysis = parts[i].command->details;
        if (!meets_requirements(analysis, p->classes.declared))
            continue;
        if (!add_report(p, &parts[i], answer, error) ||
            !kernel_report_begin(p->reports[p->count - 1], answer, error))
            return false;
        p->classes.wanted |= analysis->kinds;
    }
    if (!p->count)
        return true;
    if (!follow(p, true, error))
        return false;
    for (size_t i = 0; i < p->count; i++)
        if (kernel_check_threads(p->reports[i], NULL) && !kernel_report_finish(p->reports[i], answer, error))
            return false;
    add_notices(p);
    return true;
}
