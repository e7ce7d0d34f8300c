/* What a span is, by its category and name. PyTorch renamed its categories in 2022. */
#include "analyses/gpu/report.h"
#include "base/keywords.h"
#include "base/text.h"

const char *const gpu_kind_names[GPU_KINDS] = {"compute", "communication", "memory"};

static gpu_role kind_of(tl_slice name) {
    if (tl_starts_with_word(name, "memcpy memset dma"))
        return (gpu_role)GPU_MEMORY;
    /* Arguments such as ncclComm* do not make a kernel a collective. */
    const char *arguments = memchr(name.data, '(', name.length);
    if (arguments && arguments > name.data && arguments[-1] != ' ' && arguments[-1] != ':')
        name = tl_slice_between(name.data, arguments);
    bool communicates = tl_starts_with_word(name, "nccl rccl hccl msccl oneccl") ||
                        tl_holds_word(name, "ncclkernel nccldevkernel nvshmem deep_ep:: cross_device_reduce");
    return (gpu_role)(communicates ? GPU_COMMUNICATION : GPU_COMPUTE);
}

/* Most calls to the runtime start nothing, and leaving them out spares the sort. */
static bool only_asks(tl_slice name) {
    return tl_holds_word(name, "get event iscapturing synchronize query peek setdevice") &&
           !tl_holds_word(name, "launch memcpy memset submit");
}

gpu_role gpu_role_of(tl_slice cat, tl_slice name, const char *step_pattern) {
    if (tl_is_word(cat, "gpu_memcpy gpu_memset memcpy memset"))
        return (gpu_role)GPU_MEMORY;
    if (tl_is_word(cat, "kernel mtia_ccp_events"))
        return kind_of(name);
    if (tl_is_word(cat, "cuda_runtime cuda_driver runtime hip_runtime mtia_runtime xpu_runtime xpu_driver "
                        "privateuse1_runtime privateuse1_driver"))
        return only_asks(name) ? GPU_IGNORED : GPU_LAUNCH;
    if (tl_is_word(cat, "gpu_user_annotation cuda_sync trace overhead"))
        return GPU_IGNORED;
    if (tl_glob_match(tl_slice_of(step_pattern), name))
        return GPU_STEP;
    return tl_is_word(cat, "python_function") ? GPU_IGNORED : GPU_OPERATOR;
}
