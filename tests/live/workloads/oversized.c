/* oversized KIND: prints a recording whose checksums are right, and that breaks one of the format's
 * limits. It knows the format from oprec.data(5) alone. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static uint8_t body[64 << 20], packed[1 << 20];
static size_t size;

static void varint(uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        body[size++] = (uint8_t)(value | 0x80);
    body[size++] = (uint8_t)value;
}

static void column(size_t length, int byte)
{
    varint(length);
    memset(body + size, byte, length);
    size += length;
}

/* Its first column has a 0 for each record. */
static void block(int type, size_t count, int columns)
{
    varint(type);
    varint(count);
    varint(columns);
    column(count, 0);
}

static void put_u32(uint8_t *at, uint64_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

static void put_chunks(int copies, size_t claimed, size_t padded)
{
    uLongf length = sizeof packed;
    if (compress2(packed, &length, body, size, 1) != Z_OK)
        exit(1);
    length = length < padded ? padded : length;
    uint8_t header[20] = {0x89, 'C', 'H', 'K'};
    put_u32(header + 4, length);
    put_u32(header + 8, claimed);
    put_u32(header + 12, crc32(0, packed, length));
    put_u32(header + 16, crc32(0, header, 16));
    while (copies--) {
        fwrite(header, 1, sizeof header, stdout);
        fwrite(packed, 1, length, stdout);
    }
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    uint8_t header[16] = "\x89OPREC\r\n";
    uint32_t version = strcmp(kind, "version") ? 1 : 1000;
    put_u32(header + 8, version);
    put_u32(header + 12, ~version);
    fwrite(header, 1, sizeof header, stdout);
    column(9, 0);
    block(1, 1, 1);

    size_t images = strcmp(kind, "images") ? 1 : (1 << 18) + 1;
    if (!strcmp(kind, "name")) {
        block(2, 1, 2);
        column(70000, 'a');
        body[size - 1] = 0;
    }
    block(4, strcmp(kind, "events") ? 1 : 65, 1);
    block(5, images, 1);
    block(6, strcmp(kind, "processes") ? 1 : (1 << 20) + 1, 1);
    block(7, strcmp(kind, "threads") ? 1 : (1 << 20) + 1, 1);
    block(8, strcmp(kind, "frames") ? 1 : (1 << 22) + 1, 1);
    size_t stacks = !strcmp(kind, "stacks") ? (1 << 23) + 1 : strcmp(kind, "depth") ? 1 : 20000;
    block(9, stacks, 1);
    if (!strcmp(kind, "depth"))
        memset(body + size - stacks + 1, 1, stacks - 1);
    /* A type that no reader knows, to be skipped. */
    block(99, strstr(kind, "chunk") ? 60 << 20 : strcmp(kind, "bomb") ? 1 : 15 << 20, 1);
    block(15, 1, 1);
    block(18, 1, 1);

    if (!strcmp(kind, "bomb"))
        put_chunks(200, size, 0);
    else
        put_chunks(1, strcmp(kind, "lying-chunk") ? size : 1000, size / 128 + 1);
    return 0;
}
