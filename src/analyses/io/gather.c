/* The fold over DFTracer's events. It selects for itself, since compute hides I/O whether selected or not. */
#include "analyses/io/bounds.h"
#include "analyses/io/report.h"
#include "query/arguments.h"
#include "query/meanings.h"
#include "query/selection.h"

#include <stdlib.h>

/* Only lists need the last two. */
enum { RESULT, ITEM, RESULT_SUM, RESULT_MIN, RESULT_MAX, ITEM_MIN, ITEM_MAX, DESCRIPTOR, OFFSET, ARGUMENTS };

typedef struct {
    const io_question *question;
    io_bounds bounds;
    size_t columns[ARGUMENTS], argument_count;
} plan;

typedef struct {
    const plan *plan;
    io_ledger *ledger;
    tl_meanings meanings;
    tl_buffer selected, computing; /* a byte for each row */
} state;

static unsigned judge(const void *context, tl_slice cat, tl_slice name) {
    (void)context;
    return io_meaning_of(cat, name);
}

static void free_state(void *self) {
    state *s = self;
    io_ledger_free(s->ledger);
    tl_map_free(&s->meanings.known);
    tl_buffer_free(&s->selected);
    tl_buffer_free(&s->computing);
    free(s);
}

static void *make_state(const void *context) {
    const plan *p = context;
    state *s = malloc(sizeof *s);
    if (!s)
        return NULL;
    *s = (state){p, io_ledger_new(p->question, tl_run_sort_memory(p->question->run)), {judge}};
    if (s->ledger)
        return s;
    free_state(s);
    return NULL;
}

/* -1 may be written as an unsigned number. */
static int64_t number_in(const plan *p, const tl_value *values, size_t argument) {
    if (argument >= p->argument_count)
        return TL_NONE;
    tl_value value = values[p->columns[argument]];
    return value.type == TL_UINT ? (int64_t)value.u : tl_whole_argument(value);
}

static int64_t product(int64_t count, int64_t each) {
    int64_t total;
    return count == TL_NONE || each < 0 || __builtin_mul_overflow(TL_MAX(count, 0), each, &total) ? TL_NONE
                                                                                                  : total;
}

/* The bytes that each unit of a call's result stands for. */
static int64_t item_size(const plan *p, const tl_value *values, unsigned meaning) {
    if (!(meaning & IO_COUNTS_ITEMS))
        return (meaning & IO_MEANING) > IO_WRITE || meaning & IO_HIDES_SIZE ? TL_NONE : 1;
    int64_t least = number_in(p, values, ITEM_MIN);
    return least != TL_NONE && least == number_in(p, values, ITEM_MAX) ? least : number_in(p, values, ITEM);
}

/* An aggregate gives a result that never varied as it is. Of failures among others it only shows one. */
static void read_aggregate(const plan *p, const tl_value *values, int64_t item, tl_calls calls,
                           io_call *call) {
    bool varies = number_in(p, values, RESULT_SUM) != TL_NONE;
    int64_t least = varies ? number_in(p, values, RESULT_MIN) : call->result;
    int64_t most = varies ? number_in(p, values, RESULT_MAX) : call->result;
    int64_t sum = varies ? number_in(p, values, RESULT_SUM) : product(call->result, (int64_t)calls.count);
    call->shortest = calls.shortest;
    call->longest = calls.longest;
    call->bytes = product(sum, item);
    call->smallest = product(least, item);
    call->largest = product(most, item);
    call->errors = most < 0 && most != TL_NONE ? calls.count : least < 0 && least != TL_NONE;
}

static void read_arguments(const plan *p, const tl_batch *batch, size_t row, unsigned meaning,
                           io_call *call) {
    const tl_value *values = tl_batch_values(batch, row);
    int64_t item = item_size(p, values, meaning);
    call->result = number_in(p, values, RESULT);
    call->descriptor = number_in(p, values, DESCRIPTOR);
    call->offset = number_in(p, values, OFFSET);
    call->bytes = product(call->result, item);
    call->errors = call->result < 0 && call->result != TL_NONE;
    if (call->lumped)
        read_aggregate(p, values, item, batch->calls[row], call);
}

static bool add_row(state *s, const tl_batch *batch, size_t row, tl_error *error) {
    const io_question *question = s->plan->question;
    const tl_run *run = question->run;
    unsigned meaning = tl_meaning_of(&s->meanings, batch, row);
    bool is_nothing = meaning == IO_MEANS_NOTHING;
    io_call call = {batch->ts[row],
                    batch->dur[row],
                    TL_NONE,
                    TL_NONE,
                    batch->pid[row],
                    batch->tid[row],
                    .source = batch->source->order,
                    .position = batch->position[row],
                    .lumped = batch->kind[row] == TL_AGGREGATE ? batch->calls[row].count : 0,
                    .name = batch->name[row],
                    .cat = is_nothing ? 0 : batch->cat[row],
                    .file = batch->file[row],
                    .host = batch->host[row],
                    .action = is_nothing ? IO_MEANS_SPAN : meaning & IO_MEANING};
    bool computes = question->compute.root ? s->computing.data[row] != 0 : meaning & IO_COMPUTES;
    if (computes && !io_ledger_add_compute(s->ledger, &call, error))
        return false;
    s->ledger->counters[IO_SEEN] += call.action < IO_ACTIONS;
    if ((run->filter.root && !s->selected.data[row]) || call.ts < run->first_ns || call.ts > run->last_ns)
        return true;
    if (call.action < IO_ACTIONS)
        read_arguments(s->plan, batch, row, meaning, &call);
    return (s->plan->bounds.is_given && !io_bounds_keep(&s->plan->bounds, &call)) ||
           io_ledger_add(s->ledger, &call, error);
}

static bool apply(const tl_filter *filter, const tl_batch *batch, tl_buffer *flags) {
    if (filter->root && tl_buffer_room(flags, batch->count))
        tl_filter_apply(filter, batch, (uint8_t *)flags->data);
    return !flags->failed;
}

static bool add_batch(void *self, const tl_batch *batch, tl_error *error) {
    state *s = self;
    const io_question *question = s->plan->question;
    if (!apply(&question->run->filter, batch, &s->selected) ||
        !apply(&question->compute, batch, &s->computing))
        return tl_out_of_memory(error);
    for (size_t row = 0; row < batch->count; row++)
        if ((batch->kind[row] == TL_SPAN || batch->kind[row] == TL_AGGREGATE) &&
            !add_row(s, batch, row, error))
            return false;
    return true;
}

static bool merge_states(void *into, void *from, tl_error *error) {
    return io_ledger_merge(((state *)into)->ledger, ((state *)from)->ledger, error);
}

static bool save_state(const void *context, void *self, tl_buffer *out, bool *has_more, tl_error *error) {
    (void)context;
    return io_ledger_save(((state *)self)->ledger, out, has_more, error);
}

static bool load_state(const void *context, void *self, tl_wire *piece, tl_error *error) {
    (void)context;
    return io_ledger_load(((state *)self)->ledger, piece, error);
}

static bool bind(io_question *question, plan *p, tl_fold *fold, tl_error *error) {
    static const char *const keys[ARGUMENTS] = {"ret",      "size",     "ret_sum", "ret_min", "ret_max",
                                                "size_min", "size_max", "fd",      "offset"};
    tl_run *run = question->run;
    const char *compute = tl_setting_text(run->settings, "compute");
    if (compute && !tl_filter_parse(&question->compute, compute, run->pool, &fold->needs, error))
        return tl_fail(error, error->status, "--compute is written as --where is\n%s", error->message);
    fold->checked_args = fold->needs.arg_count;
    fold->needs.columns |=
        TL_NEED_CAT | TL_NEED_THREAD | TL_NEED_HOST | TL_NEED_FILE | TL_NEED_POSITION | TL_NEED_CLOCK;
    p->argument_count = question->views & IO_LIST_VIEWS ? ARGUMENTS : DESCRIPTOR;
    return tl_bind_arguments(keys, p->argument_count, run->pool, &fold->needs, p->columns, error);
}

bool io_gather(io_report *report, tl_error *error) {
    tl_run *run = report->question.run;
    plan p = {&report->question};
    tl_fold fold = {run->needs,
                    0,
                    &p,
                    make_state,
                    add_batch,
                    merge_states,
                    free_state,
                    .selects_itself = true,
                    .save = save_state,
                    .load = load_state};
    bool ok = io_bounds_read(&p.bounds, run->settings, error) && bind(&report->question, &p, &fold, error);
    report->distributions.low = p.bounds.shortest;
    report->distributions.high = p.bounds.longest;
    state *s = ok ? tl_fold_events(run, &fold, error) : NULL;
    tl_map_free(&p.bounds.tids.numbers);
    if (!s)
        return false;
    report->ledger = s->ledger;
    s->ledger = NULL;
    free_state(s);
    const uint64_t *counters = report->ledger->counters;
    run->tally.kept = counters[IO_SEEN] ? counters[IO_KEPT] : run->tally.seen;
    tl_explain_selection(run, &fold.needs, fold.checked_args);
    return true;
}
