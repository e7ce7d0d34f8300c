/* `io`. DFTracer's calls come through the fold in gather.c, and a kernel's through kernel.c. Both go into a
 * ledger, whose intervals overlap.c then sweeps. The kernel analysis makes its usual tables itself. */
#pragma once

#include "analyses/distribution.h"
#include "analyses/io/bins.h"
#include "analyses/listing.h"
#include "analyses/sheet.h"
#include "analyses/views.h"
#include "base/wire.h"
#include "query/intervals.h"
#include "query/summary.h"

enum {
    IO_VIEW_SUMMARY = TL_OWN_VIEW,
    IO_VIEW_FOLDERS = TL_OWN_VIEW << 1,
    IO_VIEW_PROCESSES = TL_OWN_VIEW << 2,
    IO_VIEW_SIZES = TL_OWN_VIEW << 3,
    IO_VIEW_TIMELINE = TL_OWN_VIEW << 4,
    IO_VIEW_LAYERS = TL_OWN_VIEW << 5,
    IO_LIST_VIEWS = TL_VIEW_TOP | TL_VIEW_LOG | TL_VIEW_FREQ,
    IO_SWEPT_VIEWS = IO_VIEW_SUMMARY | IO_VIEW_PROCESSES | IO_VIEW_LAYERS,
};

/* The first three are also kinds. */
typedef enum { IO_OPEN = IO_METADATA, IO_CLOSE, IO_SEEK, IO_STAT, IO_MAP, IO_OTHER, IO_ACTIONS } io_action;

/* What an event is to us: an action or one of the first two, with any of the flags. */
enum {
    IO_MEANS_SPAN = IO_ACTIONS,
    IO_MEANS_NOTHING,
    IO_MEANING = 0xFF,
    IO_COUNTS_ITEMS = 1 << 8, /* its result times `size` is its bytes */
    IO_HIDES_SIZE = 1 << 9,
    IO_COMPUTES = 1 << 10,
};

/* One call, or an aggregate of several. Unknown numbers are TL_NONE. */
typedef struct {
    int64_t ts, dur, bytes, result;
    int64_t pid, tid, descriptor, offset;
    uint64_t source, position;
    uint64_t lumped; /* an aggregate's calls; else 0 */
    uint64_t errors;
    int64_t shortest, longest, smallest, largest; /* only in an aggregate */
    tl_string_id name, cat, file, host;
    uint32_t action; /* or IO_MEANS_SPAN */
} io_call;

/* Kinds of interval, after those of io_kind. A hider is compute, selected or not, and has no window. */
enum { IO_COMPUTE = IO_NO_CALL + 1, IO_HIDER, IO_ANY_CALL, IO_TRANSFER, IO_LAYER, IO_OF_PROCESS = 1 << 8 };

enum {
    IO_THREADS, /* host, pid, cat and tid */
    IO_FILES,
    IO_NAMES, /* call and action */
    IO_SIZES,
    IO_TALLIES
};

enum { IO_SEEN, IO_KEPT, IO_UNSIZED, IO_UNTIMED, IO_LUMPED, IO_LUMPED_COMPUTE, IO_MIXED, IO_COUNTERS };
enum { IO_SIZE_CLASSES = 12, IO_UNKNOWN_SIZE = -1 };

typedef struct {
    tl_run *run;
    unsigned views;
    int64_t interval_ns; /* 0 for one that suits the trace */
    size_t depth;        /* of folders; 0 for each file's own */
    tl_filter compute;   /* zeroed for the usual spans */
} io_question;

/* What one worker has counted. */
typedef struct {
    const io_question *question;
    io_tally tallies[IO_TALLIES];
    tl_map durations; /* the keys of IO_NAMES -> tl_summary */
    io_bins bins;
    tl_intervals *intervals; /* a track is the first words of an io_key */
    tl_sorter *calls;        /* by start; NULL unless they are to be listed */
    uint64_t counters[IO_COUNTERS];
    tl_string_id hashed_host;
    uint64_t host_hash;
    size_t saving, saved_sums; /* how far io_ledger_save has come */
} io_ledger;

/* The length of a union of intervals, and how much of it compute hides. */
typedef struct {
    uint64_t busy_ns, hidden_ns;
    bool has_compute; /* in its process or job */
    bool is_open;     /* the rest is the sweep's */
    uint32_t scope;
    int64_t reach_ns;
} io_meter;

typedef struct {
    io_question question;
    io_ledger *ledger;
    tl_map meters; /* io_key up to its cat -> io_meter */
    tl_distributions distributions;
} io_report;

typedef struct {
    unsigned view;
    tl_sheet_kind kind;
    bool (*fill)(const io_report *report, tl_sheet *sheet); /* false without memory */
} io_table;

extern const char *const io_action_names[IO_ACTIONS];
extern const io_table io_summary_table, io_kinds_table, io_layers_table, io_processes_table, io_files_table,
    io_folders_table, io_threads_table, io_calls_table, io_actions_table, io_sizes_table, io_timeline_table;

unsigned io_meaning_of(tl_slice cat, tl_slice name);

/* NULL without memory. */
io_ledger *io_ledger_new(const io_question *question, size_t memory);
void io_ledger_free(io_ledger *ledger);
/* For what is selected, in each window that holds its start. */
bool io_ledger_add(io_ledger *ledger, const io_call *call, tl_error *error);
bool io_ledger_add_compute(io_ledger *ledger, const io_call *span, tl_error *error);
bool io_ledger_merge(io_ledger *into, io_ledger *from, tl_error *error);
/* As a fold's hooks. */
bool io_ledger_save(io_ledger *ledger, tl_buffer *out, bool *has_more, tl_error *error);
bool io_ledger_load(io_ledger *ledger, tl_wire *piece, tl_error *error);

/* Each fills the report's ledger. */
bool io_gather(io_report *report, tl_error *error);
bool io_follow_kernel(io_report *report, const tl_analysis *command, tl_answer *answer, tl_error *error);

bool io_sweep(io_report *report, tl_error *error);
bool io_add_lists(io_report *report, tl_answer *answer, tl_error *error);

static inline io_kind io_kind_of(uint32_t action) {
    return action >= IO_ACTIONS ? IO_NO_CALL : (io_kind)TL_MIN(action, (uint32_t)IO_METADATA);
}

/* The least size of a class: 0, 4 KiB, and then four times the last. */
static inline int64_t io_size_edge(int64_t class) {
    return class ? (int64_t)1024 << 2 * class : 0;
}
