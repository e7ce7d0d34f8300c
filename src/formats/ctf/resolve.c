#include "formats/ctf/resolve.h"

enum { MOST_MATCHES = 256 };

typedef struct {
    size_t items[MOST_MATCHES]; /* symbols, as index + 1 */
    size_t count;
} matches;

static const ctf_symbol *symbol_at(const ctf_compiler *c, size_t link) {
    return &c->symbols.items[link - 1];
}

/* The structure that holds a symbol, through any arrays and variants; 0 for a root. */
static size_t enclosing(const ctf_compiler *c, size_t link) {
    do
        link = symbol_at(c, link)->parent;
    while (link && symbol_at(c, link)->type->class != CTF_STRUCT);
    return link;
}

/* Through a variant, a path leads to one field in each option. */
static void follow(const ctf_compiler *c, size_t from, const char *const *names, size_t count,
                   matches *found) {
    const ctf_type *type = symbol_at(c, from)->type;
    bool is_passage = type->class == CTF_ARRAY || type->class == CTF_VARIANT;
    if (count && !names[0]) {
        size_t parent = enclosing(c, from);
        if (parent)
            follow(c, parent, names + 1, count - 1, found);
        return;
    }
    if (!count && !is_passage && found->count < MOST_MATCHES)
        found->items[found->count++] = from;
    for (size_t link = from + 1;
         (count || is_passage) && link <= c->symbols.count && symbol_at(c, link)->parent >= from; link++) {
        const ctf_symbol *child = symbol_at(c, link);
        if (child->parent != from)
            continue;
        bool is_named = count && child->name && !strcmp(child->name, names[0]) &&
                        (type->class == CTF_STRUCT || c->program->metadata->is_tsdl);
        if (is_named || is_passage)
            follow(c, link, names + is_named, count - is_named, found);
    }
}

/* A relative path is tried in each enclosing structure, and then in each earlier scope. */
static void search(const ctf_compiler *c, size_t symbol, const ctf_location *location, matches *found) {
    bool is_relative = location->origin == CTF_SCOPE_COUNT;
    for (size_t from = enclosing(c, symbol); is_relative && from && !found->count; from = enclosing(c, from))
        follow(c, from, location->names, location->length, found);
    for (size_t link = c->symbols.count; link && !found->count; link--)
        if (!symbol_at(c, link)->parent && (is_relative || symbol_at(c, link)->scope == location->origin))
            follow(c, link, location->names, location->length, found);
}

static ctf_step *step_of(const ctf_symbol *symbol) {
    return &symbol->plan->items[symbol->step];
}

static uint16_t new_register(ctf_compiler *c, ctf_scope scope) {
    if (c->shared_registers + TL_MAX(c->event_registers, c->most_event_registers) + 2 >= CTF_REGISTERS)
        return 0;
    if (scope < CTF_COMMON_CONTEXT)
        return ++c->shared_registers;
    c->event_registers++;
    c->most_event_registers = TL_MAX(c->most_event_registers, c->event_registers);
    return (uint16_t)(CTF_REGISTERS - c->event_registers);
}

static void rename_register(ctf_plan *plan, uint16_t from, uint16_t to) {
    for (size_t i = 0; i < plan->count; i++) {
        ctf_step *step = &plan->items[i];
        step->store = step->store == from ? to : step->store;
        step->source = step->source == from ? to : step->source;
    }
}

/* Fields in different options never occur together, so they can share a register. */
static void share_register(ctf_compiler *c, const ctf_symbol *owner, uint16_t to) {
    uint16_t from = step_of(owner)->store;
    rename_register(owner->plan, from, to);
    for (size_t i = 0; owner->scope < CTF_COMMON_CONTEXT && i < c->program->streams.count; i++) {
        ctf_stream_plan *stream = &c->program->streams.items[i];
        rename_register(&stream->packet_context, from, to);
        rename_register(&stream->event_header, from, to);
        for (size_t j = 0; j < stream->events.count; j++)
            rename_register(&stream->events.items[j].plan, from, to);
    }
}

const ctf_type *ctf_resolve(ctf_compiler *c, size_t symbol, uint16_t *source) {
    const ctf_symbol *user = symbol_at(c, symbol);
    const ctf_location *location = user->type->location;
    if (!location) {
        tl_error_set(c->error, TL_ERROR_INPUT, "line %zu: a variant has no tag", user->type->line);
        return NULL;
    }
    matches found;
    found.count = 0;
    search(c, symbol, location, &found);
    const char *fault = !found.count                  ? "is no earlier field"
                        : found.count == MOST_MATCHES ? "passes the limit of 255 options"
                                                      : NULL;
    *source = 0;
    for (size_t i = 0; i < found.count && !fault; i++) {
        const ctf_symbol *target = symbol_at(c, found.items[i]);
        ctf_class class = target->type->class;
        if (class != CTF_INTEGER && class != CTF_BOOLEAN && class != CTF_VARINT) {
            fault = "is no integer";
            break;
        }
        ctf_step *step = step_of(target);
        *source = *source ? *source : step->store ? step->store : new_register(c, target->scope);
        fault = *source ? NULL : "passes the limit on fields that others depend on";
        if (step->store && step->store != *source)
            share_register(c, target, *source);
        step->store = *source;
        c->reads_header |= target->scope == CTF_EVENT_HEADER && user->scope != CTF_EVENT_HEADER;
    }
    if (!fault)
        return symbol_at(c, found.items[0])->type;
    tl_error_set(c->error, TL_ERROR_INPUT, "line %zu: the length or selector '%s' %s", user->type->line,
                 location->names[location->length - 1], fault);
    return NULL;
}

static bool has_member(const ctf_type *type, const char *name) {
    for (const ctf_member *member = type->members; member; member = member->next)
        if (!strcmp(member->name, name))
            return true;
    return false;
}

bool ctf_option_has_label(const ctf_type *variant, const ctf_member *option, const char *label) {
    if (!strcmp(option->name, label))
        return true;
    bool differs_by_underscore = (option->name[0] == '_' && !strcmp(option->name + 1, label)) ||
                                 (label[0] == '_' && !strcmp(option->name, label + 1));
    return differs_by_underscore && !has_member(variant, label);
}

const char *ctf_shown_name(const ctf_compiler *c, const ctf_type *structure, const char *name) {
    return c->program->metadata->is_tsdl && name[0] == '_' && !has_member(structure, name + 1) ? name + 1
                                                                                               : name;
}

static bool shows(const ctf_compiler *c, const ctf_type *structure, const char *shown) {
    for (const ctf_member *member = structure ? structure->members : NULL; member; member = member->next)
        if (!strcmp(member->name + (c->program->metadata->is_tsdl && member->name[0] == '_'), shown))
            return true;
    return false;
}

bool ctf_is_shadowed(const ctf_compiler *c, ctf_scope scope, const char *shown) {
    for (size_t later = scope + 1; later < CTF_SCOPE_COUNT; later++)
        if (shows(c, c->scopes[later], shown))
            return true;
    return false;
}

#define IN(scope) (1U << (scope))
#define IN_CONTEXTS (IN(CTF_COMMON_CONTEXT) | IN(CTF_SPECIFIC_CONTEXT))

unsigned ctf_roles_of(const ctf_compiler *c, const ctf_symbol *symbol) {
    static const struct {
        unsigned scopes;
        ctf_role role;
        const char *name;
        const char *unless; /* this sibling takes the role instead */
    } named[] = {
        {IN(CTF_PACKET_HEADER), CTF_MAGIC, "magic"},
        {IN(CTF_PACKET_HEADER), CTF_UUID, "uuid"},
        {IN(CTF_PACKET_HEADER), CTF_STREAM_CLASS, "stream_id"},
        {IN(CTF_PACKET_HEADER), CTF_STREAM_INSTANCE, "stream_instance_id"},
        {IN(CTF_PACKET_CONTEXT), CTF_PACKET_SIZE, "packet_size"},
        {IN(CTF_PACKET_CONTEXT), CTF_CONTENT_SIZE, "content_size"},
        {IN(CTF_PACKET_CONTEXT), CTF_CLOCK, "timestamp_begin"},
        {IN(CTF_PACKET_CONTEXT), CTF_END_CLOCK, "timestamp_end"},
        {IN(CTF_PACKET_CONTEXT), CTF_DISCARDED, "events_discarded"},
        {IN(CTF_PACKET_CONTEXT), CTF_SEQUENCE, "packet_seq_num"},
        {IN(CTF_EVENT_HEADER), CTF_EVENT_CLASS, "id"},
        {IN(CTF_EVENT_HEADER), CTF_CLOCK, "timestamp"},
        {IN(CTF_PACKET_CONTEXT) | IN_CONTEXTS, CTF_CPU, "cpu_id"},
        {IN(CTF_PAYLOAD), CTF_CPU, "perf_cpu"},
        {IN_CONTEXTS, CTF_PID, "vpid"},
        {IN_CONTEXTS, CTF_PID, "pid", "vpid"},
        {IN(CTF_PAYLOAD), CTF_PID, "perf_pid"},
        {IN_CONTEXTS, CTF_TID, "vtid"},
        {IN_CONTEXTS, CTF_TID, "tid", "vtid"},
        {IN(CTF_PAYLOAD), CTF_TID, "perf_tid"},
    };
    bool is_tsdl = c->program->metadata->is_tsdl;
    unsigned roles = symbol->scope < CTF_COMMON_CONTEXT ? symbol->type->roles : 0;
    if (symbol->type->clock && symbol->scope == CTF_EVENT_HEADER)
        return IN(CTF_CLOCK);
    if (!symbol->name || (symbol->scope != CTF_EVENT_HEADER && symbol_at(c, symbol->parent)->parent))
        return roles;
    const char *name = symbol->name + (is_tsdl && symbol->name[0] == '_');
    for (size_t i = 0; i < TL_COUNT(named); i++)
        if (named[i].scopes & IN(symbol->scope) && (is_tsdl || named[i].role >= CTF_CPU) &&
            !strcmp(name, named[i].name) &&
            !(named[i].unless && shows(c, c->scopes[symbol->scope], named[i].unless)))
            roles |= IN(named[i].role);
    /* Where packets have a CPU, a payload's is only the one that the event is about. */
    if (symbol->scope == CTF_PAYLOAD && !strcmp(name, "cpu_id") &&
        !shows(c, c->scopes[CTF_PACKET_CONTEXT], name) && !shows(c, c->scopes[CTF_COMMON_CONTEXT], name))
        roles |= IN(CTF_CPU);
    return roles;
}
