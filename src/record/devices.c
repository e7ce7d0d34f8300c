#include "record/devices.h"

#include "record/sized.h"
#include "record/thread.h"

#include <stdlib.h>

typedef struct {
    uint32_t id;
    tl_device description; /* it owns its architecture */
} known_device;

static TL_ARRAY(known_device) devices;

static known_device *find(uint32_t id) {
    for (size_t i = 0; i < devices.count; i++)
        if (devices.items[i].id == id)
            return &devices.items[i];
    return NULL;
}

const tl_device *rec_device_find(uint32_t device) {
    static const tl_device unknown = {.type = "CUDA"};
    const known_device *known = find(device);
    return known ? &known->description : &unknown;
}

bool tl_device_describe(uint32_t device, const tl_device *description, tl_error *error) {
    tl_device own;
    if (!rec_read_sized(&own, sizeof own, description, error))
        return false;
    bool is_hip = own.type && !strcmp(own.type, "HIP");
    if (own.type && !is_hip && strcmp(own.type, "CUDA") != 0)
        return tl_fail(error, TL_ERROR_USAGE, "there is no type of device '%s'; choose CUDA or HIP",
                       own.type);
    own.type = is_hip ? "HIP" : "CUDA";
    own.architecture = strdup(own.architecture ? own.architecture : "");
    const char *spare = own.architecture;
    rec_lock_files();
    rec_lock();
    bool ok = own.architecture && (find(device) || tl_array_push(&devices, (known_device){device}));
    if (ok) {
        spare = find(device)->description.architecture;
        find(device)->description = own;
    }
    rec_unlock();
    rec_unlock_files();
    free((char *)spare);
    return ok || tl_out_of_memory(error);
}
