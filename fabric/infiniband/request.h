/* Every MAD that we can send. All of them only read: no caller can choose a method. */
#ifndef RIGGING_IB_REQUEST_H
#define RIGGING_IB_REQUEST_H

#include "fabric/cable/image.h"

#include <infiniband/mad.h>

enum {
    REQUEST_DATA_MAX = 48, /* of a module's bytes, in one answer */
    REQUEST_ALL_PORTS = 0xff,
    REQUEST_VENDOR_CLASS = 0x0a,
    REQUEST_CABLE_DATA = 16, /* where they are in an answer's payload */
    REQUEST_REGISTER = 20,
    REQUEST_REGISTER_DATA = REQUEST_REGISTER + 16
};

enum question {
    /* By directed route. */
    ASK_NODE,
    ASK_DESCRIPTION,
    ASK_PORT,
    ASK_CABLE,

    /* By LID. */
    ASK_COUNTER_ABILITIES,
    ASK_COUNTERS,
    ASK_PORT_NUMBER,  /* register PLIB, of a local port */
    ASK_PORT_MODULE,  /* register PMLP, of a local port */
    ASK_MODULE_BYTES, /* register MCIA, of a module */
    QUESTIONS
};

struct request {
    enum question question;
    ib_dr_path_t path;
    uint32_t lid;
    unsigned subject; /* the port or module */
    struct span span; /* of up to REQUEST_DATA_MAX bytes */
};

struct request_keys {
    uint64_t management;
    uint64_t vendor;
};

int request_class(enum question question);

/* Where the answer's payload begins. */
int request_payload_offset(enum question question);

/* Fill a zeroed buffer of libibumad's. Returns the MAD's length, or -1. */
int request_build(void *umad, const struct request *request, const struct request_keys *keys,
                  uint32_t transaction);

#endif
