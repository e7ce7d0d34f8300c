/* The peaks that proton-viewer takes for each architecture. */
#include "base/number.h"
#include "formats/hatchet/document.h"

static double figure(tl_slice device, const char *name) {
    tl_json_token token = tl_json_member(device, name);
    tl_value number = token.type ? tl_parse_number(token.text) : tl_null();
    return number.type ? TL_MAX((double)tl_value_real(number), 0) : 0;
}

static hatchet_peaks peaks_of(tl_slice type, tl_slice device) {
    static const struct {
        const char *arch;
        double flops8, flops8_a_cycle; /* of the whole device; or of each of its processors */
        double bytes;                  /* 0 to go by the memory's bus and clock */
    } known[] = {
        {"80", 624e12},
        {"89", 330.3e12},
        {"90", 0, 1513e12 / 114 / 1755e6},
        {"100", 0, 16384},
        {"gfx90a", 0, 1024, 3.2e12},
        {"gfx942", 0, 4096, 5.3e12},
        {"gfx950", 0, 8192, 8e12},
    };
    tl_slice arch = tl_json_member(device, "arch").text;
    double cycles = figure(device, "num_sms") * figure(device, "clock_rate") * 1e3;
    hatchet_peaks peaks = {0};
    if (tl_slice_is(type, "CUDA"))
        peaks.bytes = 2 * figure(device, "bus_width") / 8 * figure(device, "memory_clock_rate") * 1e3;
    for (size_t i = 0; i < TL_COUNT(known); i++)
        if (tl_slice_is(arch, known[i].arch))
            return (hatchet_peaks){known[i].flops8 + known[i].flops8_a_cycle * cycles,
                                   known[i].bytes > 0 ? known[i].bytes : peaks.bytes};
    return peaks;
}

hatchet_peaks hatchet_peaks_of(tl_slice devices, tl_slice type, tl_slice id) {
    if (!devices.length)
        return (hatchet_peaks){0};
    for (tl_json_items types = tl_json_items_of(devices); tl_json_next(&types);) {
        if (types.value.type != TL_JSON_OBJECT || (type.length && !tl_slice_equal(type, types.key.text)))
            continue;
        for (tl_json_items ids = tl_json_items_of(types.value.text); tl_json_next(&ids);)
            if (ids.value.type == TL_JSON_OBJECT && tl_slice_equal(id, ids.key.text))
                return peaks_of(types.key.text, ids.value.text);
    }
    return (hatchet_peaks){0};
}
