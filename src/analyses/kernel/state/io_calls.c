/* What system calls do to descriptors. A descriptor is looked up at the call's entry, since another thread
 * may close it meanwhile. */
#include "analyses/kernel/state/handlers.h"

#include <arpa/inet.h>

/* Linux's numbers. */
enum { LOCAL = 1, INET = 2, INET6 = 10, NETLINK = 16, RAW_PACKETS = 17 };
enum {
    DUPLICATE = 0,
    SET_FLAGS = 2,
    DUPLICATE_TO_CLOSE = 1030,
    KEEP_ON_EXEC = 0x5450,
    CLOSE_ON_EXEC = 0x5451
};
enum { RANGE_UNSHARES = 2, RANGE_ON_EXEC = 4, IN_PROGRESS = -115, LONGEST_PATH = 4096 };

/* A descriptor is an int, though tracers give it as unsigned or as a whole register. */
static int64_t descriptor_number(int64_t argument) {
    return argument == TL_NONE ? TL_NONE : (int32_t)argument;
}

static kernel_file file_of(const kernel_event *event, kernel_thread *thread, int64_t argument) {
    const kernel_descriptor *descriptor = kernel_descriptor_of(event, thread, descriptor_number(argument));
    return descriptor ? descriptor->file : (kernel_file){0};
}

/* Fails if the path does not end in a folder's name. */
static bool go_up(tl_buffer *path) {
    const char *slash = path->length ? memrchr(path->data, '/', path->length) : NULL;
    if (!slash || tl_slice_is(tl_slice_between(slash, path->data + path->length), "/.."))
        return false;
    path->length = (size_t)TL_MAX(slash - path->data, 1);
    return true;
}

/* Leaves out empty parts and ".". A leading ".." shortens the folder's name, which would otherwise grow with
 * each step of a walk through a tree. A later one is kept, since a link before it could lead anywhere. */
static void add_path(tl_buffer *out, tl_slice path) {
    bool is_rooted = tl_slice_starts(path, TL_LITERAL("/"));
    if (is_rooted)
        out->length = 0;
    for (bool is_leading = true; path.length;) {
        const char *slash = memchr(path.data, '/', path.length);
        tl_slice part = slash ? tl_slice_between(path.data, slash) : path;
        path = tl_slice_from(path, part.length + (slash != NULL));
        if (!part.length || tl_slice_is(part, "."))
            continue;
        is_leading = is_leading && tl_slice_is(part, "..") && go_up(out);
        if (is_leading)
            continue;
        tl_buffer_repeat(out, "/", out->length ? out->data[out->length - 1] != '/' : is_rooted);
        tl_buffer_add(out, part);
    }
    tl_buffer_repeat(out, is_rooted ? "/" : ".", !out->length);
}

/* Where the working folder is not known, a relative path stays as it was given. */
static kernel_file resolve(const kernel_event *event, kernel_thread *thread, int64_t folder, tl_value path) {
    kernel_model *model = event->model;
    if (path.type != TL_TEXT)
        return (kernel_file){0};
    tl_string_id start = 0;
    const kernel_descriptor *working = kernel_find_descriptor(thread, KERNEL_WORKING_FOLDER);
    if (folder >= 0 && (!path.length || path.text[0] != '/'))
        start = file_of(event, thread, folder).name;
    else if (working && kernel_trusts(model, event->cpu, working->since))
        start = working->file.name;
    tl_slice above = tl_pool_text(model->classes->pool, start);
    tl_buffer_add(&model->scratch, above.length > LONGEST_PATH ? TL_LITERAL("...") : above);
    add_path(&model->scratch, tl_value_text(path));
    return kernel_file_at(model, kernel_intern_scratch(model));
}

/* The values from 2 on are a family, a port, and an address of either kind. 0 if they give none. */
static tl_string_id address_of(const kernel_event *event) {
    enum { FAMILY = 2, PORT, V4, V6, GROUPS = 8 };
    int64_t parts[GROUPS];
    uint16_t groups[GROUPS];
    char text[INET6_ADDRSTRLEN];
    tl_buffer *out = &event->model->scratch;
    if (kernel_read_numbers(event->values[V4], parts, 4) == 4) {
        tl_buffer_printf(out, "%d.%d.%d.%d", (uint8_t)parts[0], (uint8_t)parts[1], (uint8_t)parts[2],
                         (uint8_t)parts[3]);
    } else if (kernel_read_numbers(event->values[V6], parts, GROUPS) == GROUPS) {
        for (size_t i = 0; i < GROUPS; i++)
            groups[i] = htons((uint16_t)parts[i]);
        tl_buffer_printf(out, "[%s]", inet_ntop(AF_INET6, groups, text, sizeof text));
    } else {
        return 0;
    }
    tl_buffer_printf(out, ":%d", (uint16_t)kernel_number(event, PORT));
    return kernel_intern_scratch(event->model);
}

static bool duplicates(const kernel_call *call) {
    return call->args[KERNEL_OPERAND] == DUPLICATE || call->args[KERNEL_OPERAND] == DUPLICATE_TO_CLOSE;
}

void kernel_begin_io(const kernel_event *event, kernel_thread *thread) {
    kernel_call *call = &thread->call;
    kernel_effect effect = kernel_call_of(call->code)->effect;
    int64_t number = descriptor_number(call->args[KERNEL_DESCRIPTOR]);
    bool has_fields = !(event->code & KERNEL_BY_NUMBER);
    call->file = call->target = (kernel_file){0};
    switch (effect) {
    case KERNEL_COPIES:
        call->target = file_of(event, thread, call->args[KERNEL_OPERAND]);
        call->file = file_of(event, thread, number);
        break;
    case KERNEL_USES:
    case KERNEL_USES_UNSIZED:
    case KERNEL_ACCEPTS:
    case KERNEL_DUPLICATES: call->file = file_of(event, thread, number); break;
    case KERNEL_CONTROLS: call->file = duplicates(call) ? file_of(event, thread, number) : call->file; break;
    case KERNEL_CLOSES:
        call->file = file_of(event, thread, number);
        if (number >= 0)
            kernel_close_range(thread, number, number, false);
        break;
    case KERNEL_OPENS:
    case KERNEL_MOVES:
        call->file = effect == KERNEL_MOVES && number >= 0 ? file_of(event, thread, number)
                     : has_fields ? resolve(event, thread, number, event->values[1 + KERNEL_OPERAND])
                                  : call->file;
        break;
    case KERNEL_CONNECTS:
        call->file = (kernel_file){has_fields ? address_of(event) : 0, KERNEL_NETWORK};
        break;
    default: break;
    }
}

void kernel_note_transmission(kernel_thread *thread) {
    kernel_call *call = &thread->call;
    if (call->since.ts == TL_NONE || kernel_call_of(call->code)->action != KERNEL_WRITE ||
        call->file.medium != KERNEL_UNKNOWN_MEDIUM)
        return;
    kernel_descriptor *descriptor =
        kernel_find_descriptor(thread, descriptor_number(call->args[KERNEL_DESCRIPTOR]));
    call->file.medium = KERNEL_NETWORK;
    if (descriptor && descriptor->file.name == call->file.name)
        descriptor->file.medium = KERNEL_NETWORK;
}

static kernel_file new_socket(kernel_model *model, int64_t family) {
    const char *name = family == LOCAL         ? "unix"
                       : family == INET        ? "inet"
                       : family == INET6       ? "inet6"
                       : family == NETLINK     ? "netlink"
                       : family == RAW_PACKETS ? "packet"
                                               : "other";
    tl_buffer_printf(&model->scratch, "socket:%s", name);
    bool is_network = family == INET || family == INET6 || family == RAW_PACKETS;
    return (kernel_file){kernel_intern_scratch(model), is_network ? KERNEL_NETWORK : KERNEL_OTHER_MEDIUM};
}

/* Both ends have one name: the call, the process, and its first descriptor. */
static kernel_file open_pair(const kernel_event *event, kernel_thread *thread, bool closes_on_exec) {
    int64_t ends[2];
    if (event->code & KERNEL_BY_NUMBER || !kernel_call_of(event->code)->results ||
        kernel_read_numbers(event->values[2], ends, 2) < 2)
        return (kernel_file){0};
    const char *call = tl_pool_text(event->model->classes->pool, kernel_call_name_of(event->code)).data;
    tl_buffer_printf(&event->model->scratch, "%s:%lld:%lld", *call == 'p' ? "pipe" : call,
                     (long long)(thread->pid == TL_NONE ? thread->tid : thread->pid), (long long)ends[0]);
    kernel_file file = {kernel_intern_scratch(event->model), KERNEL_OTHER_MEDIUM};
    for (size_t i = 0; i < 2; i++)
        kernel_open(event, thread, ends[i], file, closes_on_exec);
    return file;
}

static kernel_file accepted_socket(const kernel_event *event, const kernel_call *call) {
    bool has_peer = !(event->code & KERNEL_BY_NUMBER) && kernel_call_of(event->code)->results;
    tl_string_id peer = has_peer ? address_of(event) : 0;
    return peer ? (kernel_file){peer, KERNEL_NETWORK} : call->file;
}

static void set_close_on_exec(const kernel_event *event, kernel_thread *thread, int64_t number, bool closes) {
    kernel_descriptor *descriptor = kernel_descriptor_of(event, thread, number);
    if (descriptor)
        descriptor->closes_on_exec = closes;
}

static void change_table(const kernel_event *event, kernel_thread *thread, kernel_effect effect) {
    const kernel_call *call = &thread->call;
    int64_t number = descriptor_number(call->args[KERNEL_DESCRIPTOR]);
    int64_t operand = call->args[KERNEL_OPERAND];
    int64_t flags = call->args[KERNEL_FLAGS];
    if (effect == KERNEL_CONTROLS && operand == SET_FLAGS)
        set_close_on_exec(event, thread, number, flags & 1);
    if (effect == KERNEL_CONTROLS_DEVICE && (operand == KEEP_ON_EXEC || operand == CLOSE_ON_EXEC))
        set_close_on_exec(event, thread, number, operand == CLOSE_ON_EXEC);
    if ((effect == KERNEL_UNSHARES && flags & KERNEL_SHARE_FILES) ||
        (effect == KERNEL_CLOSES_RANGE && flags & RANGE_UNSHARES))
        kernel_copy_files(event->model, thread, thread);
    if (effect == KERNEL_CLOSES_RANGE && number >= 0)
        kernel_close_range(thread, number, (uint32_t)operand, flags & RANGE_ON_EXEC);
    if (effect == KERNEL_MOVES)
        kernel_open(event, thread, KERNEL_WORKING_FOLDER, call->file, false);
    kernel_descriptor *connected =
        effect == KERNEL_CONNECTS && call->file.name ? kernel_descriptor_of(event, thread, number) : NULL;
    if (connected)
        connected->file = call->file;
}

/* For a call that succeeded. */
static void take_effect(const kernel_event *event, kernel_thread *thread, kernel_operation *io) {
    kernel_model *model = event->model;
    const kernel_call *call = &thread->call;
    kernel_effect effect = kernel_call_of(call->code)->effect;
    bool closes_on_exec = call->args[KERNEL_FLAGS] & KERNEL_CLOSE_ON_EXEC;
    if (effect == KERNEL_OPENS_OTHER) {
        tl_buffer_printf(&model->scratch, "anon_inode:%s", tl_pool_text(model->classes->pool, io->name).data);
        io->file = (kernel_file){kernel_intern_scratch(model), KERNEL_OTHER_MEDIUM};
    } else if (effect == KERNEL_MAKES_SOCKET) {
        io->file = new_socket(model, call->args[KERNEL_OPERAND]);
    } else if (effect == KERNEL_ACCEPTS) {
        io->file = accepted_socket(event, call);
    } else if (effect == KERNEL_CONTROLS && duplicates(call)) {
        closes_on_exec = call->args[KERNEL_OPERAND] == DUPLICATE_TO_CLOSE;
    } else if (effect == KERNEL_MAKES_PAIR) {
        io->file = open_pair(event, thread, closes_on_exec);
        return;
    } else if (effect != KERNEL_OPENS && effect != KERNEL_DUPLICATES) {
        change_table(event, thread, effect);
        return;
    }
    bool is_same = effect == KERNEL_DUPLICATES && io->result == io->number;
    io->number = io->result;
    io->file = io->file.name ? io->file : kernel_unnamed_file(model, thread, io->number);
    if (!is_same)
        kernel_open(event, thread, io->number, io->file, closes_on_exec);
}

void kernel_end_io(const kernel_event *event, kernel_thread *thread, kernel_operation *io) {
    const kernel_call *call = &thread->call;
    const kernel_call_class *class = kernel_call_of(call->code);
    bool succeeded = io->result >= 0;
    io->kind = KERNEL_IO;
    io->action =
        (uint8_t)(class->effect == KERNEL_CONTROLS && duplicates(call) ? KERNEL_OPEN : class->action);
    io->number = class->effect == KERNEL_OPENS ? TL_NONE : descriptor_number(call->args[KERNEL_DESCRIPTOR]);
    io->file = call->file;
    io->target = call->target;
    if (class->effect == KERNEL_USES_UNSIZED || class->effect == KERNEL_SUBMITS)
        event->model->problems[KERNEL_UNSIZED_IO] += io->result > 0;
    else if (io->action == KERNEL_READ || io->action == KERNEL_WRITE || io->action == KERNEL_COPY)
        io->amount = succeeded ? io->result : TL_NONE;
    else if (succeeded || (class->effect == KERNEL_CONNECTS && io->result == IN_PROGRESS))
        take_effect(event, thread, io);
    if (io->action != KERNEL_NO_ACTION)
        kernel_emit(event->model, io);
}
