/* Listens to the kernel analysis, for the tables that it does not make. */
#include "analyses/io/report.h"
#include "analyses/kernel/report.h"

static uint32_t action_of(kernel_action action) {
    switch (action) {
    case KERNEL_READ:
    case KERNEL_COPY: return IO_READ;
    case KERNEL_WRITE: return IO_WRITE;
    case KERNEL_SYNC: return IO_SYNC;
    case KERNEL_OPEN: return IO_OPEN;
    case KERNEL_CLOSE: return IO_CLOSE;
    default: return IO_OTHER;
    }
}

/* A copy reads one file and writes another. */
static bool hear(void *ledger, const kernel_report *report, const kernel_operation *operation,
                 tl_error *error) {
    if (operation->kind != KERNEL_IO)
        return true;
    const kernel_thread *thread = kernel_owner(report, operation);
    io_call call = {operation->ts,
                    operation->dur,
                    TL_MAX(operation->amount, 0),
                    operation->result,
                    thread ? thread->pid : TL_NONE,
                    thread ? thread->tid : TL_NONE,
                    .errors = kernel_call_failed(operation->result),
                    .name = operation->name,
                    .file = operation->file.name,
                    .host = kernel_host(report),
                    .action = action_of(operation->action)};
    ((io_ledger *)ledger)->counters[IO_SEEN]++;
    if (!io_ledger_add(ledger, &call, error))
        return false;
    call.file = operation->target.name;
    call.action = IO_WRITE;
    return operation->action != KERNEL_COPY || io_ledger_add(ledger, &call, error);
}

bool io_follow_kernel(io_report *report, const tl_analysis *command, tl_answer *answer, tl_error *error) {
    tl_run *run = report->question.run;
    report->ledger = io_ledger_new(&report->question, run->memory / 8);
    return report->ledger
               ? kernel_answer_aloud(command, run, (kernel_listener){hear, report->ledger}, answer, error)
               : tl_out_of_memory(error);
}
