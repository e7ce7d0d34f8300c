#include "model/value.h"

#include "base/number.h"
#include "base/text.h"

tl_value tl_wide(tl_i128 number) {
    if (number < INT64_MIN || number > UINT64_MAX)
        return tl_real((double)number);
    return number < 0 ? tl_int((int64_t)number) : tl_uint((uint64_t)number);
}

long double tl_value_real(tl_value number) {
    if (number.type == TL_REAL)
        return number.real;
    return number.type == TL_UINT ? (long double)number.u : (long double)number.i;
}

tl_value tl_value_as_number(tl_value value) {
    if (value.type == TL_TEXT)
        return tl_parse_number(tl_value_text(value));
    return tl_value_is_number(value) ? value : tl_null();
}

int tl_value_compare(tl_value a, tl_value b) {
    static const int ranks[] = {[TL_INT] = 0,  [TL_UINT] = 0, [TL_REAL] = 0, [TL_BOOL] = 1,
                                [TL_TEXT] = 2, [TL_JSON] = 3, [TL_NULL] = 4};
    if (ranks[a.type] != ranks[b.type] || a.type == TL_NULL)
        return TL_ORDER(ranks[a.type], ranks[b.type]);
    if (tl_value_has_text(a))
        return tl_slice_compare(tl_value_text(a), tl_value_text(b));
    if (a.type == b.type && a.type != TL_REAL)
        return a.type == TL_UINT ? TL_ORDER(a.u, b.u) : TL_ORDER(a.i, b.i);
    return TL_ORDER(tl_value_real(a), tl_value_real(b));
}

tl_value tl_value_plainest(tl_value value) {
    bool fits = value.type == TL_REAL && value.real >= -0x1p63 && value.real < 0x1p64;
    return fits && value.real == __builtin_trunc(value.real) ? tl_wide((tl_i128)value.real) : value;
}

void tl_add_exact(tl_buffer *out, tl_value value) {
    switch (value.type) {
    case TL_NULL: break;
    case TL_BOOL: tl_buffer_add_string(out, value.i ? "true" : "false"); break;
    case TL_INT: tl_add_int(out, value.i); break;
    case TL_UINT: tl_add_uint(out, value.u); break;
    case TL_REAL: tl_add_real(out, value.real); break;
    default: tl_buffer_add(out, tl_value_text(value));
    }
}

void tl_add_json_value(tl_buffer *out, tl_value value) {
    if (value.type == TL_TEXT)
        tl_add_json_string(out, tl_value_text(value));
    else if (value.type == TL_NULL)
        tl_buffer_add_string(out, "null");
    else
        tl_add_exact(out, value);
}
