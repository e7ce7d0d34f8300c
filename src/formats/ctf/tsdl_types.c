#include "base/number.h"
#include "formats/ctf/tsdl.h"

#include <strings.h>

static ctf_type *new_type(tsdl_parser *p, ctf_type type) {
    ctf_type *copy = ctf_allocate(p->metadata, sizeof *copy, p->error);
    if (copy) {
        *copy = type;
        copy->line = p->line;
    }
    return copy;
}

static const char *take_word(tsdl_parser *p) {
    const char *word = p->kind == TSDL_WORD || tsdl_unexpected(p, "a name")
                           ? ctf_copy_text(p->metadata, p->text, p->error)
                           : NULL;
    if (word)
        tsdl_advance(p);
    return word;
}

static const ctf_type *define(tsdl_parser *p, char space, const char *name, const ctf_type *type) {
    return !type || !name || tl_array_push(&p->aliases, (tsdl_alias){space, name, type}) ||
                   tl_out_of_memory(p->error)
               ? type
               : NULL;
}

static const ctf_type *look_up(tsdl_parser *p, char space, const char *name) {
    for (size_t i = p->aliases.count; name && i-- > 0;)
        if (p->aliases.items[i].space == space && !strcmp(p->aliases.items[i].name, name))
            return p->aliases.items[i].type;
    if (name)
        tsdl_fail(p, "the type '%s' is not declared", name);
    else
        tsdl_unexpected(p, "a name or '{'");
    return NULL;
}

/* ---- integer, floating_point and string ---- */

static bool set_attribute(tsdl_parser *p, ctf_type *type, const char *key, tsdl_value value) {
    if (!strcmp(key, "size") || !strcmp(key, "exp_dig") || !strcmp(key, "mant_dig")) {
        type->bits = (key[0] == 's' ? 0 : type->bits) + (uint32_t)value.number;
        return tsdl_need_number(p, value, 1, key[0] == 's' ? 64 : 128, key);
    }
    if (!strcmp(key, "align")) {
        type->alignment = (uint32_t)value.number;
        return (value.is_number && ctf_is_alignment(value.number)) ||
               tsdl_fail(p, "align must be a power of two");
    }
    if (!strcmp(key, "signed")) {
        type->is_signed = value.is_number ? value.number != 0 : !strcasecmp(value.text, "true");
        return value.is_number || type->is_signed || !strcasecmp(value.text, "false") ||
               tsdl_fail(p, "signed must be true or false");
    }
    if (!strcmp(key, "byte_order"))
        return tsdl_byte_order(p, value, &type->byte_order);
    if (!strcmp(key, "map")) {
        const char *name = strchr(value.text, '.');
        const char *end = strrchr(value.text, '.');
        if (name == end)
            return tsdl_fail(p, "map must be clock.NAME.value");
        type->clock = ctf_copy_text(p->metadata, tl_slice_between(name + 1, end), p->error);
        return type->clock;
    }
    if (!strcmp(key, "encoding"))
        type->text_unit = type->class == CTF_STRING || strcasecmp(value.text, "none") != 0;
    else if (strcmp(key, "base") != 0)
        tsdl_note_unknown(p, key);
    return true;
}

/* From the opening brace up to the closing one, which stays in hand. */
static bool read_attributes(tsdl_parser *p, ctf_type *type) {
    if (!tsdl_expect(p, "{"))
        return false;
    while (!tsdl_sees(p, "}")) {
        char key[TSDL_KEY_SIZE];
        tsdl_value value;
        if (!tsdl_read_key(p, key) || !tsdl_expect(p, "=") || !tsdl_read_value(p, &value) ||
            !set_attribute(p, type, key, value) || !tsdl_expect(p, ";"))
            return false;
    }
    return true;
}

/* LTTng spells out the same few integers for every field, which makes most of a kernel's metadata. */
static bool recall_attributes(tsdl_parser *p, ctf_type *type) {
    enum { LONGEST_KNOWN = 256 };
    const char *start = p->text.data;
    const char *brace = memchr(start, '}', TL_MIN((size_t)(p->end - start), LONGEST_KNOWN));
    tl_slice text = tl_slice_between(start, brace ? brace + 1 : start);
    tsdl_known_scalar *known = &p->known_scalars[tl_hash_slice(text) % TSDL_KNOWN_SCALARS];
    size_t line = p->line;
    size_t unknown_attributes = p->metadata->unknown_attributes;
    if (brace && known->type.class == type->class && tl_slice_equal(known->text, text)) {
        *type = known->type;
        p->at = brace + 1;
    } else if (!read_attributes(p, type)) {
        return false;
    } else if (p->text.data == brace && p->line == line &&
               p->metadata->unknown_attributes == unknown_attributes) {
        *known = (tsdl_known_scalar){text, *type};
    }
    tsdl_advance(p);
    return true;
}

static const ctf_type *read_scalar(tsdl_parser *p, ctf_class class) {
    ctf_type type = {.class = class, .text_unit = class == CTF_STRING};
    if ((class != CTF_STRING || tsdl_sees(p, "{")) && !recall_attributes(p, &type))
        return NULL;
    if (class != CTF_STRING && !type.bits) {
        tsdl_fail(p, "this type has no size");
        return NULL;
    }
    if (!type.alignment || class == CTF_STRING)
        type.alignment = type.bits % 8 ? 1 : 8;
    return new_type(p, type);
}

/* ---- Declarators ---- */

static const ctf_location *read_location(tsdl_parser *p) {
    static const char *const origins[CTF_SCOPE_COUNT] = {"trace.packet.header.", "stream.packet.context.",
                                                         "stream.event.header.", "stream.event.context.",
                                                         "event.context.",       "event.fields."};
    const char *dotted = tsdl_dotted(p);
    ctf_location *location = dotted ? ctf_allocate(p->metadata, sizeof *location, p->error) : NULL;
    if (!location)
        return NULL;
    while (location->origin < CTF_SCOPE_COUNT &&
           !tl_slice_starts(tl_slice_of(dotted), tl_slice_of(origins[location->origin])))
        location->origin++;
    dotted += location->origin < CTF_SCOPE_COUNT ? strlen(origins[location->origin]) : 0;
    do {
        tl_slice name = {dotted, strcspn(dotted, ".")};
        if (location->length == CTF_MAX_PATH) {
            tsdl_fail(p, "a path passes the limit of %d names", CTF_MAX_PATH);
            return NULL;
        }
        location->names[location->length] = ctf_copy_text(p->metadata, name, p->error);
        if (!location->names[location->length++])
            return NULL;
        dotted += name.length;
    } while (*dotted++);
    return location;
}

static bool read_length(tsdl_parser *p, ctf_type *array) {
    if (p->kind == TSDL_NUMBER) {
        array->length = p->number;
        tsdl_advance(p);
        return true;
    }
    const ctf_location *location = read_location(p);
    const char *setting = location && location->length == 2 && !strcmp(location->names[0], "env")
                              ? ctf_environment(p->metadata, location->names[1])
                              : NULL;
    tl_value length = setting ? tl_parse_number(tl_slice_of(setting)) : (tl_value){0};
    array->length = length.u;
    array->location = length.type == TL_INT ? NULL : location;
    return location;
}

/* a[2][3] is two arrays of three. */
static const ctf_type *read_dimensions(tsdl_parser *p, const ctf_type *element, size_t depth) {
    if (!tsdl_accept(p, "["))
        return element;
    ctf_type array = {.class = CTF_ARRAY};
    if (!(depth < CTF_MAX_DEPTH || tsdl_fail(p, "nesting passes the limit of %d levels", CTF_MAX_DEPTH)) ||
        !read_length(p, &array) || !tsdl_expect(p, "]"))
        return NULL;
    array.element = element = read_dimensions(p, element, depth + 1);
    if (!element)
        return NULL;
    array.alignment = element->alignment;
    if (element->class == CTF_INTEGER && element->text_unit && element->bits == 8 &&
        element->alignment <= 8) {
        array.class = CTF_BYTES;
        array.text_unit = 1;
        array.alignment = 8;
    }
    return new_type(p, array);
}

/* An alias may be several words. In a declaration, the last word is the field's name instead. */
static const char *read_words(tsdl_parser *p, bool keeps_last) {
    p->scratch.length = 0;
    while (p->kind == TSDL_WORD || tsdl_sees(p, "*")) {
        tsdl_parser before = *p;
        tsdl_advance(p);
        if (keeps_last && p->scratch.length && p->kind != TSDL_WORD && !tsdl_sees(p, "*")) {
            *p = before;
            break;
        }
        if (!tl_slice_is(before.text, "const")) {
            tl_buffer_repeat(&p->scratch, " ", p->scratch.length > 0);
            tl_buffer_add(&p->scratch, before.text);
        }
    }
    return p->scratch.length || tsdl_unexpected(p, "a type") ? tl_buffer_string(&p->scratch) : NULL;
}

/* ---- struct, variant and enum ---- */

static const ctf_type *read_specifier(tsdl_parser *p, bool before_name);

/* Adds each declared name as a member, or as an alias if `tail` is NULL. */
static bool read_declaration(tsdl_parser *p, const ctf_member ***tail) {
    const ctf_type *base = read_specifier(p, true);
    if (base && tsdl_accept(p, ";"))
        return true;
    do {
        const char *name = base ? take_word(p) : NULL;
        const ctf_type *type = name ? read_dimensions(p, base, 0) : NULL;
        ctf_member *member = type ? ctf_allocate(p->metadata, sizeof *member, p->error) : NULL;
        if (!member || (!tail && !define(p, 0, name, type)))
            return false;
        *member = (ctf_member){.name = name, .type = type};
        if (tail) {
            **tail = member;
            *tail = (const ctf_member **)&member->next;
        }
    } while (tsdl_accept(p, ","));
    return tsdl_expect(p, ";");
}

static bool read_members(tsdl_parser *p, ctf_type *type) {
    size_t outer_aliases = p->aliases.count;
    const ctf_member **tail = &type->members;
    while (!tsdl_accept(p, "}"))
        if (tsdl_sees(p, "typealias") || tsdl_sees(p, "typedef") ? !tsdl_read_definition(p)
                                                                 : !read_declaration(p, &tail))
            return false;
    p->aliases.count = outer_aliases;
    return true;
}

static bool read_optional_name(tsdl_parser *p, const char **name) {
    bool is_named = p->kind == TSDL_WORD;
    *name = is_named ? take_word(p) : NULL;
    return !is_named || *name;
}

static const ctf_type *read_struct(tsdl_parser *p) {
    ctf_type type = {.class = CTF_STRUCT, .alignment = 1};
    const char *name;
    if (!read_optional_name(p, &name))
        return NULL;
    if (!tsdl_accept(p, "{"))
        return look_up(p, 's', name);
    if (!read_members(p, &type))
        return NULL;
    tsdl_value value;
    if (tsdl_accept(p, "align") && !(tsdl_expect(p, "(") && tsdl_read_value(p, &value) &&
                                     set_attribute(p, &type, "align", value) && tsdl_expect(p, ")")))
        return NULL;
    for (const ctf_member *member = type.members; member; member = member->next)
        type.alignment = TL_MAX(type.alignment, member->type->alignment);
    return define(p, 's', name, new_type(p, type));
}

static const ctf_type *read_variant(tsdl_parser *p) {
    ctf_type type = {.class = CTF_VARIANT, .alignment = 1};
    const char *name;
    if (!read_optional_name(p, &name))
        return NULL;
    if (tsdl_accept(p, "<")) {
        type.location = read_location(p);
        if (!type.location || !tsdl_expect(p, ">"))
            return NULL;
    }
    if (tsdl_accept(p, "{"))
        return read_members(p, &type) ? define(p, 'v', name, new_type(p, type)) : NULL;
    const ctf_type *known = look_up(p, 'v', name);
    if (!known || !type.location)
        return known;
    type.members = known->members;
    return new_type(p, type);
}

static bool read_bound(tsdl_parser *p, tl_i128 *bound) {
    tsdl_value value;
    if (!tsdl_read_value(p, &value))
        return false;
    *bound = value.number;
    return value.is_number || tsdl_fail(p, "a label's value must be a number");
}

static bool read_labels(tsdl_parser *p, ctf_type *type) {
    const ctf_range **tail = &type->labels;
    for (tl_i128 next = 0; !tsdl_accept(p, "}");) {
        tsdl_value label;
        ctf_range *range =
            tsdl_read_value(p, &label) ? ctf_allocate(p->metadata, sizeof *range, p->error) : NULL;
        if (!range)
            return false;
        *range = (ctf_range){.label = label.text, .low = next};
        if (tsdl_accept(p, "=") && !read_bound(p, &range->low))
            return false;
        range->high = range->low;
        if ((tsdl_accept(p, "...") && !read_bound(p, &range->high)) ||
            !(tsdl_sees(p, "}") || tsdl_expect(p, ",")))
            return false;
        next = range->high + 1;
        *tail = range;
        tail = (const ctf_range **)&range->next;
    }
    return true;
}

static const ctf_type *read_enum(tsdl_parser *p) {
    const char *name;
    if (!read_optional_name(p, &name))
        return NULL;
    if (!tsdl_sees(p, ":") && !tsdl_sees(p, "{"))
        return look_up(p, 'e', name);
    const ctf_type *container = tsdl_accept(p, ":") ? tsdl_read_type(p) : look_up(p, 0, "int");
    if (!container ||
        !(container->class == CTF_INTEGER || tsdl_fail(p, "an enumeration must be based on an integer")))
        return NULL;
    ctf_type type = *container;
    type.labels = NULL;
    type.text_unit = 0;
    return tsdl_expect(p, "{") && read_labels(p, &type) ? define(p, 'e', name, new_type(p, type)) : NULL;
}

static const ctf_type *read_specifier(tsdl_parser *p, bool before_name) {
    const ctf_type *type = NULL;
    tsdl_accept(p, "const");
    if (++p->depth > CTF_MAX_DEPTH)
        tsdl_fail(p, "nesting passes the limit of %d levels", CTF_MAX_DEPTH);
    else if (tsdl_accept(p, "integer"))
        type = read_scalar(p, CTF_INTEGER);
    else if (tsdl_accept(p, "floating_point"))
        type = read_scalar(p, CTF_REAL);
    else if (tsdl_accept(p, "string"))
        type = read_scalar(p, CTF_STRING);
    else if (tsdl_accept(p, "struct"))
        type = read_struct(p);
    else if (tsdl_accept(p, "variant"))
        type = read_variant(p);
    else if (tsdl_accept(p, "enum"))
        type = read_enum(p);
    else if (read_words(p, before_name))
        type = look_up(p, 0, tl_buffer_string(&p->scratch));
    p->depth--;
    return type;
}

const ctf_type *tsdl_read_type(tsdl_parser *p) {
    return read_specifier(p, false);
}

bool tsdl_sees_definition(const tsdl_parser *p) {
    return tsdl_sees(p, "typealias") || tsdl_sees(p, "typedef") || tsdl_sees(p, "struct") ||
           tsdl_sees(p, "variant") || tsdl_sees(p, "enum");
}

bool tsdl_read_definition(tsdl_parser *p) {
    if (tsdl_accept(p, "typedef") || !tsdl_accept(p, "typealias"))
        return read_declaration(p, NULL);
    const ctf_type *type = tsdl_read_type(p);
    type = type ? read_dimensions(p, type, 0) : NULL;
    if (!type || !tsdl_expect(p, ":=") || !read_words(p, false))
        return false;
    const char *name = ctf_copy_text(p->metadata, tl_buffer_slice(&p->scratch), p->error);
    return name && define(p, 0, name, type) && tsdl_expect(p, ";");
}
