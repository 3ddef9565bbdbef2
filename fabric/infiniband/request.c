#include "fabric/infiniband/request.h"

#include <endian.h>
#include <string.h>

enum {
    ATTRIBUTE_CABLE_INFO = 0xff60,
    ATTRIBUTE_REGISTER = 0xff52,
    VENDOR_PAYLOAD = 32,
    OPERATION_TLV = 0x08040000,
    OPERATION_READ = 0x0101,
    REGISTER_TLV = 0x18000000,
    PAYLOAD_WORDS = 32
};

static const struct form {
    int class;
    unsigned attribute;
    uint32_t register_id;
    uint32_t register_length;
} forms[QUESTIONS] = {
    [ASK_NODE] = {IB_SMI_DIRECT_CLASS, IB_ATTR_NODE_INFO, 0, 0},
    [ASK_DESCRIPTION] = {IB_SMI_DIRECT_CLASS, IB_ATTR_NODE_DESC, 0, 0},
    [ASK_PORT] = {IB_SMI_DIRECT_CLASS, IB_ATTR_PORT_INFO, 0, 0},
    [ASK_CABLE] = {IB_SMI_DIRECT_CLASS, ATTRIBUTE_CABLE_INFO, 0, 0},
    [ASK_COUNTER_ABILITIES] = {IB_PERFORMANCE_CLASS, CLASS_PORT_INFO, 0, 0},
    [ASK_COUNTERS] = {IB_PERFORMANCE_CLASS, IB_GSI_PORT_COUNTERS, 0, 0},
    [ASK_PORT_NUMBER] = {REQUEST_VENDOR_CLASS, ATTRIBUTE_REGISTER, 0x500a, 16},
    [ASK_PORT_MODULE] = {REQUEST_VENDOR_CLASS, ATTRIBUTE_REGISTER, 0x5002, 64},
    [ASK_MODULE_BYTES] = {REQUEST_VENDOR_CLASS, ATTRIBUTE_REGISTER, 0x9014, 16 + REQUEST_DATA_MAX},
};

int request_class(enum question question)
{
    return forms[question].class;
}

int request_payload_offset(enum question question)
{
    return forms[question].register_id ? VENDOR_PAYLOAD : IB_SMP_DATA_OFFS;
}

static void put_span(uint32_t *words, struct span span)
{
    words[0] = htobe32((uint32_t)span.address << 24 | (uint32_t)span.page << 16 | span.offset);
    words[1] = htobe32(span.length);
}

/* The MAD's method is Set even for a read; the method within its payload decides. */
static void put_register(uint32_t *words, const struct request *request)
{
    const struct form *form = &forms[request->question];
    uint32_t *contents = &words[REQUEST_REGISTER / sizeof(*words)];

    words[0] = htobe32(OPERATION_TLV);
    words[1] = htobe32(form->register_id << 16 | OPERATION_READ);
    words[4] = htobe32(REGISTER_TLV | (form->register_length / 4 + 1) << 16);
    contents[0] = htobe32((request->subject & 0xff) << 16);
    if (request->question == ASK_MODULE_BYTES)
        put_span(contents + 1, request->span);
}

int request_build(void *umad, const struct request *request, const struct request_keys *keys,
                  uint32_t transaction)
{
    const struct form *form = &forms[request->question];
    uint32_t words[PAYLOAD_WORDS] = {};
    ib_portid_t to = {.lid = (int)request->lid, .qp = 1, .qkey = IB_DEFAULT_QP1_QKEY};
    ib_rpc_t rpc = {.mgtclass = form->class,
                    .method = IB_MAD_METHOD_GET,
                    .attr = {.id = form->attribute},
                    .dataoffs = request_payload_offset(request->question),
                    .datasz = IB_SMP_DATA_SIZE,
                    .trid = transaction};

    if (form->class == IB_SMI_DIRECT_CLASS) {
        to = (ib_portid_t){.drpath = request->path};
        rpc.mkey = keys->management;
        rpc.attr.mod = request->subject;
    }
    if (request->question == ASK_CABLE)
        put_span(words, request->span);
    if (request->question == ASK_COUNTERS)
        mad_set_field(words, 0, IB_PC_PORT_SELECT_F, request->subject);
    if (form->register_id) {
        rpc.method = IB_MAD_METHOD_SET;
        rpc.mkey = keys->vendor;
        rpc.datasz = sizeof(words);
        put_register(words, request);
    }
    return mad_build_pkt(umad, &rpc, &to, nullptr, words);
}
