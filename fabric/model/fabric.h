/*
 * All that is known of a fabric, or of one host's ports. A sweep loads the last snapshot and brings
 * it up to date in place, so what it does not find again is still there to be missed.
 * Texts are printable ASCII, and times are seconds since the epoch.
 */
#ifndef RIGGING_FABRIC_H
#define RIGGING_FABRIC_H

#include "fabric/cable/image.h"
#include "fabric/model/counters.h"
#include "fabric/model/rate.h"

#include <sys/queue.h>
#include <uthash.h>

enum {
    FABRIC_PORTS_MAX = 254,
    FABRIC_DEVICES_MAX = 1 << 17,
    FABRIC_TEXT_MAX = 512
};

/* Snapshots hold the values of these enums: add only at the end. */
enum device_kind {
    DEVICE_ADAPTER,
    DEVICE_SWITCH,
    DEVICE_ROUTER,
    DEVICE_KINDS
};

enum link_state {
    LINK_DISABLED,
    LINK_DOWN,
    LINK_INACTIVE, /* trained, but not yet set up by the subnet manager */
    LINK_SILENT,   /* up, but its far end does not answer */
    LINK_ACTIVE,
    LINK_STATES
};

enum verdict { /* from best to worst */
    VERDICT_OK,
    VERDICT_UNKNOWN,
    VERDICT_DEGRADED,
    VERDICT_DOWN,
    VERDICTS
};

enum cable_status {
    CABLE_UNREAD,
    CABLE_READ,
    CABLE_UNSUPPORTED, /* by the port, or there is no module that can be read */
    CABLE_MUTE,        /* the device has never answered such a query */
    CABLE_FAILED,
    CABLE_STATUSES
};

struct port {
    struct device *device;
    uint8_t number;
    struct link *link;
    bool has_counters; /* on a switch's port 0, the sum of all its ports */
    struct counters counters;
    enum cable_status cable;
    struct image *image; /* nullptr, or of a known module */
    bool is_cable_stale; /* the link has bounced since it was read */
    uint32_t cable_time; /* of the last try */

    /* Of this sweep only. */
    uint32_t lid;
    bool is_measured;
    enum link_state state;
    struct rate rate;
    bool is_traced; /* to its far end */
    bool is_counted;
    struct port *former; /* the far end of a link that it has lost to another */
};

struct locality {
    bool is_known;
    uint32_t numa_node; /* plus 1; 0 if it is near no single one */
    uint32_t pcie_lanes;
    uint32_t pcie_lanes_max;
};

struct device {
    uint64_t guid;
    enum device_kind kind;
    char *description;
    char *node;     /* Slurm's name for an adapter's host, or "" */
    uint32_t model; /* equal among a host's adapters that are alike */
    struct locality locality;
    uint8_t port_count;
    struct port *ports; /* from 0 to port_count */

    /* Of this sweep only. */
    bool is_met;
    uint32_t cable_load;
    bool has_answered_cables;
    struct station *station; /* the transport's */
    UT_hash_handle hh;
};

/* Events within one window of time. Reaching the limit holds for a further window. */
struct tally {
    uint32_t count;
    uint32_t since;
    uint32_t holds_until;
};

struct link {
    struct port *ends[2]; /* an adapter comes first; the second is nullptr if it is not known */
    enum link_state state;
    struct rate rate; /* when it was last up */
    struct tally errors;
    struct tally bounces; /* as its ports count them */
    struct tally falls;   /* as sweeps have seen them */
    struct counters rise; /* the latest one */
    uint32_t rise_time;
    char *change; /* of its cabling, or "" */
    uint32_t change_time;
    enum verdict verdict;
    char *reason;

    /* Of this sweep only. */
    bool is_seen;
    bool has_bounced; /* in any way that may have changed its cable */
    bool has_fallen;
    bool is_news;
    struct counters fresh_rise;
    TAILQ_ENTRY(link) next;
};

struct fabric {
    struct device *devices; /* by GUID, in the order found */
    TAILQ_HEAD(, link) links;
    uint32_t time; /* of the last sweep; 0 if there was none */
    char *partial; /* why that sweep ended early, or "" */
};

#define FOR_EACH_DEVICE(it, fabric)                                                                \
    for (struct device * (it) = (fabric)->devices; (it); (it) = (it)->hh.next)
#define FOR_EACH_PORT(it, device)                                                                  \
    for (struct port * (it) = (device)->ports + 1; (it) <= (device)->ports + (device)->port_count; \
         (it)++)
#define FOR_EACH_LINK(it, fabric)                                                                  \
    for (struct link * (it) = TAILQ_FIRST(&(fabric)->links); (it); (it) = TAILQ_NEXT(it, next))
#define FOR_EACH_END(it, link)                                                                     \
    for (struct port * (it) = (link)->ends[0]; (it);                                               \
         (it) = (it) == (link)->ends[0] ? (link)->ends[1] : nullptr)

struct fabric *fabric_create(void);
void fabric_destroy(struct fabric *fabric);

/* Replace one of the texts with an escaped copy. */
void fabric_set_text(char **text, const char *bytes, size_t length_max);

struct device *fabric_find(const struct fabric *fabric, uint64_t guid);

/*
 * Find or add a device. One that has changed its kind or ports since the last sweep starts afresh.
 * Returns nullptr past the limits, or if this sweep has met another with that GUID.
 */
struct device *fabric_meet(struct fabric *fabric, uint64_t guid, enum device_kind kind,
                           unsigned port_count);

/* Link two ports, in place of any other links of theirs. far may be nullptr. */
struct link *fabric_connect(struct fabric *fabric, struct port *near, struct port *far);

void fabric_disconnect(struct fabric *fabric, struct link *link);

/* nullptr if it has no link, or its far end is not known. */
struct port *port_peer(const struct port *port);

/* The module at an end; a fixed cable may have been read at the other. Accepts and returns nullptr.
 */
const struct image *port_image(const struct port *port);

/* Take this sweep's counters, and note their rise on the link. */
void port_count(struct port *port, const struct counters *counters);

[[gnu::format(printf, 3, 4)]]
void link_note_change(struct link *link, uint32_t time, const char *format, ...);

#endif
