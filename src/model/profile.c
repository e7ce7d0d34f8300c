#include "model/profile.h"

tl_profile tl_profile_make(void) {
    return (tl_profile){tl_map_make(2, sizeof(tl_region))};
}

void tl_profile_free(tl_profile *profile) {
    tl_map_free(&profile->regions);
}

static tl_region_id put(tl_profile *profile, tl_region_id parent, tl_string_id name, uint64_t window) {
    uint64_t key[] = {parent, parent == TL_NO_REGION ? window : name};
    tl_region *region = tl_map_put(&profile->regions, key);
    if (!region)
        return TL_NO_REGION;
    region->parent = parent;
    region->name = name;
    region->window = window;
    return (tl_region_id)tl_map_index(&profile->regions, region);
}

tl_region_id tl_profile_root(tl_profile *profile, uint64_t window) {
    return put(profile, TL_NO_REGION, 0, window);
}

tl_region_id tl_profile_child(tl_profile *profile, tl_region_id parent, tl_string_id name) {
    if (parent == TL_NO_REGION)
        return TL_NO_REGION;
    return put(profile, parent, name, tl_profile_region(profile, parent)->window);
}

static tl_i128 whole_of(tl_value number) {
    return number.type == TL_INT ? (tl_i128)number.i : (tl_i128)number.u;
}

tl_value tl_metric_add(tl_value a, tl_value b) {
    if (!tl_value_is_number(a) || !tl_value_is_number(b))
        return tl_value_is_number(a) ? a : b;
    if (a.type == TL_REAL || b.type == TL_REAL)
        return tl_real((double)(tl_value_real(a) + tl_value_real(b)));
    return tl_wide(whole_of(a) + whole_of(b));
}
