/* The file is a row of chunks. Every 64 KiB a block header interrupts it, and tells where the next chunk starts. */
#include "codec/riegeli/riegeli.h"

#include "base/buffer.h"
#include "base/vec.h"
#include "codec/riegeli/highway_hash.h"
#include "proto/wire.h"

#include <brotli/decode.h>
#include <unistd.h>

enum { BLOCK = 1 << 16, BLOCK_HEADER = 24, USABLE = BLOCK - BLOCK_HEADER, OUTPUT_BYTES = 1 << 18 };

typedef struct {
    uint64_t hash, data_size, data_hash, type_and_records, decoded_size;
} chunk_header;

typedef struct {
    uint64_t hash, back, forward;
} block_header;

typedef struct {
    const xp_input *packed;
    xp_input *plain;
    xp_buffer data;
    uint64_t claimed_bytes; /* that the chunks so far unpack to */
    xp_error *err;
} reader;

bool xp_is_riegeli(xp_text head) { return xp_text_starts(head, "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"); }

static bool has_hash(const void *bytes, size_t size, uint64_t expected) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    if (expected % 256) return true; /* or no changed file would get further */
#endif
    uint64_t key[4];
    memcpy(key, "Riegeli/records\nRiegeli/records\n", sizeof key); // NOLINT(bugprone-not-null-terminated-result)
    return xp_highway_hash(key, bytes, size) == expected;
}

/* Either header starts with the hash of its rest. */
static bool is_sound(const uint64_t *header, size_t size) {
    return has_hash(header + 1, size - sizeof *header, *header);
}

/* Where `size` bytes that start at `at` end, with the block headers among them. */
static uint64_t advance(uint64_t at, uint64_t size) {
    return at + size + (size + (at + USABLE - 1) % BLOCK) / USABLE * BLOCK_HEADER;
}

static bool read_around_headers(const reader *self, uint64_t at, void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part, at += part) {
        if (at % BLOCK == 0) at += BLOCK_HEADER;
        part = XP_MIN(size - done, BLOCK - at % BLOCK);
        if (!xp_input_read(self->packed, at, (char *)bytes + done, part, self->err)) return false;
    }
    return true;
}

/* A chunk is padded to a byte a record, and does not end in a block header or just after one. */
static uint64_t chunk_end(uint64_t at, const chunk_header *header) {
    uint64_t padded = at + (header->type_and_records >> 8), into_block = padded % BLOCK;
    if (into_block && into_block <= BLOCK_HEADER) padded += BLOCK_HEADER + 1 - into_block;
    return XP_MAX(advance(at, sizeof *header + header->data_size), padded);
}

/* The first chunk after `at` that a sound block header points to, or the end of the file. */
static bool find_next_chunk(const reader *self, uint64_t at, uint64_t *next) {
    *next = self->packed->size;
    for (uint64_t block = at - at % BLOCK + BLOCK; block + BLOCK_HEADER <= self->packed->size; block += BLOCK) {
        block_header header;
        if (!xp_input_read(self->packed, block, &header, sizeof header, self->err)) return false;
        if (!is_sound((const uint64_t *)&header, sizeof header)) continue;
        *next = block + (header.back ? XP_MIN(header.forward, self->packed->size - block) : 0);
        break;
    }
    return true;
}

static bool inflate_brotli(const reader *self, xp_wire packed, uint64_t size, bool *is_whole) {
    BrotliDecoderState *decoder = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    uint8_t *block = malloc(OUTPUT_BYTES);
    bool ok = (decoder && block) || xp_fail_memory(self->err);
    BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    size_t left = xp_wire_size(packed), total = 0;
    while (ok && result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && total <= size) {
        size_t room = OUTPUT_BYTES;
        uint8_t *end = block;
        result = BrotliDecoderDecompressStream(decoder, &left, &packed.at, &room, &end, &total);
        ok = xp_input_append(self->plain, block, OUTPUT_BYTES - room, self->err);
    }
    *is_whole = result == BROTLI_DECODER_RESULT_SUCCESS && total == size;
    free(block);
    BrotliDecoderDestroyInstance(decoder);
    return ok;
}

static bool fail_unsupported(const reader *self, const char *feature) {
    return xp_fail(self->err, XP_INVALID,
                   "is a Riegeli file with %s; only plain and Brotli chunks, which XLA writes, are read", feature);
}

/* The records' sizes come first. They are not needed, since the records stay joined. */
static bool unpack_records(const reader *self, uint64_t size, bool *is_whole) {
    xp_wire data = xp_wire_of(self->data.data, self->data.size);
    uint64_t compression, sizes_size, stated_size;
    *is_whole = false;
    if (!xp_wire_fixed(&data, 1, &compression) || !xp_wire_varint(&data, &sizes_size) ||
        sizes_size > xp_wire_size(data))
        return true;
    data.at += sizes_size;
    if (compression == 'b') return !xp_wire_varint(&data, &stated_size) || inflate_brotli(self, data, size, is_whole);
    if (compression)
        return fail_unsupported(self, compression == 'z'   ? "Zstandard compression"
                                      : compression == 's' ? "Snappy compression"
                                                           : "an unknown compression");
    *is_whole = xp_wire_size(data) == size;
    return xp_input_append(self->plain, data.at, xp_wire_size(data), self->err);
}

static bool unpack_chunk(reader *self, uint64_t at, const chunk_header *header, bool *is_whole) {
    char type = (char)(header->type_and_records & 0xff);
    *is_whole = true;
    if (!(header->type_and_records >> 8)) return true; /* the signature, metadata or padding */
    if (type != 'r') return fail_unsupported(self, type == 't' ? "transposed chunks" : "chunks of an unknown type");
    self->data.size = 0;
    char *data = xp_buffer_extend(&self->data, header->data_size);
    if (self->data.failed) return xp_fail_memory(self->err);
    if (!read_around_headers(self, advance(at, sizeof *header), data, header->data_size)) return false;
    if (!(*is_whole = has_hash(data, header->data_size, header->data_hash))) return true;
    self->claimed_bytes += XP_MIN(header->decoded_size, UINT64_MAX / 2);
    if (!xp_check_packing(at + header->data_size, self->claimed_bytes, self->err)) return false;
    off_t before = lseek(self->plain->fd, 0, SEEK_CUR);
    if (!unpack_records(self, header->decoded_size, is_whole)) return false;
    return *is_whole || (ftruncate(self->plain->fd, before) == 0 && lseek(self->plain->fd, before, SEEK_SET) >= 0) ||
           xp_fail_errno(self->err, "cannot be unpacked into the temporary folder ($TMPDIR)");
}

/* Moves `*at` past a chunk, or past the damage that is there. */
static bool read_chunk(reader *self, uint64_t *at) {
    uint64_t size = self->packed->size, next = size;
    chunk_header header;
    bool is_whole = false;
    if (advance(*at, sizeof header) <= size) {
        if (!read_around_headers(self, *at, &header, sizeof header)) return false;
        if (!is_sound((const uint64_t *)&header, sizeof header)) {
            if (!find_next_chunk(self, *at, &next)) return false;
        } else if (header.data_size <= size && chunk_end(*at, &header) <= size) {
            next = chunk_end(*at, &header);
            if (!unpack_chunk(self, *at, &header, &is_whole)) return false;
        }
    }
    if (!is_whole) self->plain->skipped_bytes += next - *at;
    *at = next;
    return true;
}

bool xp_unpack_riegeli(const xp_input *packed, xp_input *plain, xp_error *err) {
    reader self = {packed, plain, .err = err};
    bool ok = true;
    for (uint64_t at = 0; ok && at < packed->size;) ok = read_chunk(&self, &at);
    xp_buffer_free(&self.data);
    return ok;
}
