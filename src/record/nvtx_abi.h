/* What a tool needs of NVTX. tests/record/nvidia_abi.c compares it with NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { INJECTION_CALLBACKS = 1 };
enum { INJECTION_CORE = 1, INJECTION_DOMAINS = 5 };

/* The slots of the two modules. */
enum {
    SLOT_MARK = 1,
    SLOT_MARK_TEXT,
    SLOT_MARK_WIDE,
    SLOT_START,
    SLOT_START_TEXT,
    SLOT_START_WIDE,
    SLOT_END,
    SLOT_PUSH,
    SLOT_PUSH_TEXT,
    SLOT_PUSH_WIDE,
    SLOT_POP,
    SLOT_NAME_THREAD = 14,
    SLOT_NAME_THREAD_WIDE,
};
enum {
    SLOT_DOMAIN_MARK = 1,
    SLOT_DOMAIN_START,
    SLOT_DOMAIN_END,
    SLOT_DOMAIN_PUSH,
    SLOT_DOMAIN_POP,
    SLOT_REGISTER = 10,
    SLOT_REGISTER_WIDE,
    SLOT_CREATE_DOMAIN,
    SLOT_CREATE_DOMAIN_WIDE,
};

enum { MESSAGE_TEXT = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };
enum { PAYLOAD_UINT64 = 1, PAYLOAD_INT64, PAYLOAD_DOUBLE, PAYLOAD_UINT32, PAYLOAD_INT32, PAYLOAD_FLOAT };

typedef struct {
    uint16_t version, size;
    uint32_t category, colour_type, colour;
    int32_t payload_type, unused;
    union {
        int64_t int64;
        double real64;
        uint32_t uint32;
        int32_t int32;
        float real32;
    } payload;
    int32_t message_type;
    const void *message;
} injection_event;

typedef void (*injection_handler)(void);

typedef struct {
    size_t size;
    int (*get_slots)(int module, injection_handler ***slots, unsigned *count);
} injection_callbacks;

typedef const void *injection_get_table(uint32_t id);
