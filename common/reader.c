#include "common/reader.h"

#include <endian.h>
#include <string.h>

struct reader reader_of(const void *bytes, size_t length)
{
    return (struct reader){.next = length > 0 ? bytes : "", .left = length};
}

const uint8_t *reader_take(struct reader *reader, size_t n)
{
    const uint8_t *bytes = reader->next;

    if (reader->overrun || n > reader->left) {
        reader->overrun = true;
        return nullptr;
    }
    reader->next += n;
    reader->left -= n;
    return bytes;
}

int32_t reader_native_i32(struct reader *reader)
{
    int32_t value = 0;
    const uint8_t *bytes = reader_take(reader, sizeof(value));

    if (bytes)
        memcpy(&value, bytes, sizeof(value));
    return value;
}

uint32_t reader_u32(struct reader *reader)
{
    return be32toh((uint32_t)reader_native_i32(reader));
}

const char *reader_string(struct reader *reader)
{
    size_t length = strnlen((const char *)reader->next, reader->left);
    const uint8_t *bytes = reader_take(reader, length + 1);

    return bytes ? (const char *)bytes : "";
}

bool reader_finished(const struct reader *reader)
{
    return !reader->overrun && reader->left == 0;
}

struct reader reader_bytes(struct reader *reader)
{
    uint32_t length = reader_u32(reader);
    const uint8_t *bytes = reader_take(reader, length);

    return reader_of(bytes, bytes ? length : 0);
}
