#include "mpi/pmi/store.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    FIRST_SLOTS = 1024,
    FIRST_MAPPING = 1 << 20, /* of a reader, who may have a limit on address space */
};

/* Places are offsets from the header. A record is its shelf's letter, its key and its value. */
struct header {
    _Atomic uint32_t length;
    _Atomic uint32_t table;
    uint32_t count;
};

struct table {
    uint32_t slot_count; /* a power of two, and at least twice the records */
    _Atomic uint32_t slots[];
};

static struct header *header_of(const struct store *store)
{
    return (struct header *)store->bytes;
}

/* The length is raised before a place is published, so this maps all of what is there. */
static char *reach(struct store *store, uint32_t place)
{
    size_t length = atomic_load(&header_of(store)->length);

    if (length > store->mapped) {
        size_t wanted = MIN(2 * length, (size_t)STORE_BYTES_MAX);
        char *bytes = mremap(store->bytes, store->mapped, wanted, MREMAP_MAYMOVE);

        if (bytes == MAP_FAILED)
            return nullptr;
        store->bytes = bytes;
        store->mapped = wanted;
    }
    return store->bytes + place; /* NOLINT(*.NullPointerArithm): mremap never gives null */
}

static struct table *table_at(const struct store *store, uint32_t place)
{
    return (struct table *)(store->bytes + place);
}

/* FNV-1a, with its high bits folded in. */
static uint32_t hash(char shelf, const char *key)
{
    uint32_t sum = 2166136261U ^ (uint8_t)shelf;

    for (; *key; key++)
        sum = (sum ^ (uint8_t)*key) * 16777619U;
    return sum ^ sum >> 15;
}

/* Returns the key's record, or nullptr and the free slot where it belongs. */
static const char *probe(struct store *store, uint32_t table, char shelf, const char *key,
                         uint32_t *slot)
{
    if (!reach(store, table))
        return nullptr;

    uint32_t mask = table_at(store, table)->slot_count - 1;

    for (*slot = hash(shelf, key) & mask;; *slot = (*slot + 1) & mask) {
        uint32_t place = atomic_load(&table_at(store, table)->slots[*slot]);
        const char *record = place ? reach(store, place) : nullptr;

        if (!record || (record[0] == shelf && strcmp(record + 1, key) == 0))
            return record;
    }
}

const char *store_get(struct store *store, enum store_shelf shelf, const char *key)
{
    uint32_t slot = 0;
    const char *record =
        probe(store, atomic_load(&header_of(store)->table), (char)shelf, key, &slot);

    return record ? record + strlen(record) + 1 : nullptr;
}

const char *store_next(struct store *store, enum store_shelf shelf, uint32_t *cursor)
{
    uint32_t table = atomic_load(&header_of(store)->table);

    while (reach(store, table) && *cursor < table_at(store, table)->slot_count) {
        uint32_t place = atomic_load(&table_at(store, table)->slots[(*cursor)++]);
        const char *record = place ? reach(store, place) : nullptr;

        if (record && record[0] == (char)shelf)
            return record + 1;
    }
    return nullptr;
}

/* Returns 0 if there is no room. */
static uint32_t allot(struct store *store, size_t size)
{
    uint32_t place = atomic_load(&header_of(store)->length);

    size = roundup(size, sizeof(uint32_t));
    if (size > STORE_BYTES_MAX - place)
        return 0;
    atomic_store(&header_of(store)->length, place + (uint32_t)size);
    return place;
}

static int grow_table(struct store *store, uint32_t slot_count)
{
    uint32_t old = atomic_load(&header_of(store)->table);
    uint32_t table = allot(store, sizeof(struct table) + slot_count * sizeof(uint32_t));

    if (table == 0)
        return -1;
    table_at(store, table)->slot_count = slot_count;
    for (uint32_t i = 0; old != 0 && i < table_at(store, old)->slot_count; i++) {
        uint32_t place = atomic_load(&table_at(store, old)->slots[i]);
        uint32_t slot = 0;

        if (place != 0 &&
            !probe(store, table, store->bytes[place], store->bytes + place + 1, &slot))
            atomic_store(&table_at(store, table)->slots[slot], place);
    }
    atomic_store(&header_of(store)->table, table);
    return 0;
}

int store_put(struct store *store, enum store_shelf shelf, const char *key, const char *value)
{
    struct header *header = header_of(store);
    uint32_t slot_count = table_at(store, atomic_load(&header->table))->slot_count;
    size_t key_size = strlen(key) + 1;
    uint32_t slot = 0;

    if (header->count >= slot_count / 2 && grow_table(store, 4 * slot_count) < 0)
        return -1;

    uint32_t table = atomic_load(&header->table);
    const char *old = probe(store, table, (char)shelf, key, &slot);

    if (old && strcmp(old + 1 + key_size, value) == 0)
        return 0;

    uint32_t place = allot(store, 1 + key_size + strlen(value) + 1);

    if (place == 0)
        return -1;
    store->bytes[place] = (char)shelf;
    memcpy(mempcpy(store->bytes + place + 1, key, key_size), value, strlen(value) + 1);
    header->count += !old;
    atomic_store(&table_at(store, table)->slots[slot], place);
    return 0;
}

static int map(struct store *store, int fd, size_t size, int protection)
{
    char *bytes = mmap(nullptr, size, protection, MAP_SHARED, fd, 0);

    if (bytes == MAP_FAILED) {
        close(fd);
        return -1;
    }
    *store = (struct store){fd, bytes, size};
    return 0;
}

int store_open(struct store *store, int fd)
{
    return map(store, fd, FIRST_MAPPING, PROT_READ);
}

int store_create(struct store *store)
{
    int fd = memfd_create("rigging-store", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd < 0 || map(store, fd, STORE_BYTES_MAX, PROT_READ | PROT_WRITE) < 0)
        return -1;
    if (ftruncate(fd, STORE_BYTES_MAX) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE) < 0) {
        store_close(store);
        return -1;
    }
    atomic_store(&header_of(store)->length, sizeof(struct header));
    return grow_table(store, FIRST_SLOTS);
}

void store_close(struct store *store)
{
    if (!store->bytes)
        return;
    munmap(store->bytes, store->mapped);
    close(store->fd);
    store->bytes = nullptr;
}
