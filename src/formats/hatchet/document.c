#include "formats/hatchet/document.h"

static tl_slice object_of(tl_json_token token) {
    return token.type == TL_JSON_OBJECT ? token.text : (tl_slice){0};
}

static tl_json_status read_nodes(hatchet_document *document, tl_json_cursor *cursor, size_t depth);

/* An object with none of a node's members is no node; beside the roots, it lists the devices. */
static tl_json_status read_node(hatchet_document *document, tl_json_cursor *cursor, size_t depth) {
    size_t index = document->nodes.count;
    const char *start = cursor->at++;
    if (index == UINT32_MAX || !tl_array_push(&document->nodes, (hatchet_node){{TL_JSON_ABSENT}})) {
        document->failed = true;
        return TL_JSON_BROKEN;
    }
    hatchet_node node = {{TL_JSON_ABSENT}};
    tl_json_token key;
    tl_json_token value;
    tl_json_status status;
    bool is_node = false;
    for (bool first = true, more; (status = tl_json_step(cursor, first, &key, &more)) == TL_JSON_OK && more;
         first = false) {
        bool has_children = tl_slice_is(key.text, "children") && *cursor->at == '[';
        is_node |= has_children;
        status = has_children ? read_nodes(document, cursor, depth + 1) : tl_json_read_value(cursor, &value);
        if (status != TL_JSON_OK)
            break;
        if (tl_slice_is(key.text, "frame"))
            node.name = tl_json_member(object_of(value), "name");
        else if (tl_slice_is(key.text, "metrics"))
            node.metrics = object_of(value);
        else if (!depth && tl_slice_is(key.text, "lost"))
            document->lost = object_of(value);
    }
    node.end = (uint32_t)document->nodes.count;
    document->nodes.items[index] = node;
    if (is_node || node.name.type || node.metrics.length)
        return status;
    document->nodes.count = index;
    if (!depth && status == TL_JSON_OK)
        document->devices = tl_slice_between(start, cursor->at);
    return status;
}

static tl_json_status read_nodes(hatchet_document *document, tl_json_cursor *cursor, size_t depth) {
    tl_json_status status;
    cursor->at++;
    for (bool first = true, more; (status = tl_json_step(cursor, first, NULL, &more)) == TL_JSON_OK && more;
         first = false) {
        status = depth > TL_JSON_MAX_DEPTH ? TL_JSON_TOO_DEEP
                 : *cursor->at == '{'      ? read_node(document, cursor, depth)
                                           : TL_JSON_BROKEN;
        if (status != TL_JSON_OK)
            break;
    }
    return status;
}

hatchet_document hatchet_parse(tl_slice text) {
    hatchet_document document = {.status = TL_JSON_OK};
    tl_json_cursor cursor = {text.data, tl_slice_end(text)};
    /* Files may have been joined. */
    while (!document.status && (cursor.at = tl_json_skip_gap(cursor.at, cursor.end)) < cursor.end)
        document.status = *cursor.at == '[' ? read_nodes(&document, &cursor, 0) : TL_JSON_BROKEN;
    document.stop = cursor.at;
    return document;
}
