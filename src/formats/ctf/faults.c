#include "formats/ctf/faults.h"

#include <stdio.h>
#include <stdlib.h>

/* Notices are merged by their text, so only the first few name an id. */
enum { MOST_NAMED_IDS = 20 };

static const char *const reasons[] = {
    [CTF_FAULT_UNKNOWN_EVENT] = "an event's id is not declared",
    [CTF_FAULT_BAD_CLASS] = "an event's class cannot be decoded",
    [CTF_FAULT_OVERRUN] = "an event runs past the end of its packet",
    [CTF_FAULT_NO_OPTION] = "a variant's selector matches no option",
    [CTF_FAULT_TOO_LARGE] = "an event passes a limit: 256 MiB, integers of 64 bits, or 65,536 empty elements",
    [CTF_FAULT_EMPTY_EVENT] = "an event has no size",
    [CTF_FAULT_BAD_TIME] = "an event's time is beyond 64 bits of nanoseconds",
    [CTF_FAULT_BAD_HEAD] = "a packet's header is not what its index file says",
    [CTF_FAULT_UNREADABLE] = "reading failed",
};

static int by_place(const void *left, const void *right) {
    const ctf_fault *a = left;
    const ctf_fault *b = right;
    return a->packet != b->packet ? TL_ORDER(a->packet, b->packet) : TL_ORDER(a->kind, b->kind);
}

static void report_loss(const ctf_pass *pass, const ctf_fault *fault, bool names_id, tl_source *source) {
    const ctf_packet *packet = &pass->trace->packets.items[fault->packet];
    const ctf_stream *stream = &pass->trace->streams.items[packet->stream];
    char detail[320] = "";
    if (fault->kind == CTF_FAULT_BAD_CLASS)
        snprintf(detail, sizeof detail, " (metadata %s)",
                 ctf_find_event(&pass->program.streams.items[stream->class], fault->detail)->fault);
    else if (fault->kind == CTF_FAULT_UNREADABLE)
        snprintf(detail, sizeof detail, " (%s)",
                 fault->detail ? strerror((int)fault->detail) : "the file shrank");
    else if (fault->kind == CTF_FAULT_UNKNOWN_EVENT && names_id)
        snprintf(detail, sizeof detail, " (%llu)", (unsigned long long)fault->detail);
    /* A packet with no size is its whole file, and a capture can stop anywhere. */
    bool is_cut = fault->kind == CTF_FAULT_OVERRUN && !stream->role_bits[CTF_PACKET_SIZE] &&
                  !stream->role_bits[CTF_CONTENT_SIZE];
    char message[512];
    snprintf(message, sizeof message, "%s%s; skipped the rest of the packet", reasons[fault->kind], detail);
    tl_notices_add(&source->reading.notices,
                   is_cut                                ? TL_NOTICE_TRUNCATED
                   : fault->kind == CTF_FAULT_UNREADABLE ? TL_NOTICE_UNREADABLE
                                                         : TL_NOTICE_DAMAGED,
                   pass->trace->files.items[packet->file], (int64_t)fault->offset, 1,
                   is_cut ? "the file ends inside an event" : message);
    source->reading.skipped_records++;
}

void ctf_report_faults(ctf_pass *pass, tl_source *source) {
    if (pass->faults.count)
        qsort(pass->faults.items, pass->faults.count, sizeof(ctf_fault), by_place);
    for (size_t i = 0; i < pass->faults.count; i++) {
        const ctf_fault *fault = &pass->faults.items[i];
        if (fault->kind != CTF_FAULT_STEP_BACK)
            report_loss(pass, fault, i < MOST_NAMED_IDS, source);
        else
            tl_notices_add(&source->reading.notices, TL_NOTICE_AMBIGUOUS,
                           pass->trace->files.items[pass->trace->packets.items[fault->packet].file],
                           (int64_t)fault->offset, fault->detail,
                           "time steps back within a packet; events are kept, in their stream's order");
    }
    source->reading.notices.failed |= pass->out_of_memory;
}
