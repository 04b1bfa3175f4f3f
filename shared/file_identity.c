#include "shared/file_identity.h"

enum { KIND_GONE, KIND_BUILD_ID, KIND_FINGERPRINT };

uint8_t *identity_put(uint8_t *at, const struct file_identity *identity)
{
    if (identity->fingerprint) {
        at[0] = KIND_FINGERPRINT;
        at[1] = sizeof identity->fingerprint;
        bytes_store(at + 2, identity->fingerprint, at[1], false);
    } else {
        at[0] = identity->build_id.size ? KIND_BUILD_ID : KIND_GONE;
        at[1] = identity->build_id.size;
        memcpy(at + 2, identity->build_id.bytes, at[1]);
    }
    return at + 2 + at[1];
}

struct file_identity identity_take(struct cursor *in)
{
    uint8_t kind = cursor_u8(in), size = cursor_u8(in);
    const uint8_t *bytes = cursor_take(in, size);
    struct file_identity identity = {.is_gone = kind == KIND_GONE};

    if (in->failed)
        return identity;
    if (kind == KIND_FINGERPRINT && size == sizeof identity.fingerprint)
        identity.fingerprint = bytes_u64(bytes, false);
    if (kind == KIND_BUILD_ID && size <= BUILD_ID_MAX) {
        identity.build_id.size = size;
        memcpy(identity.build_id.bytes, bytes, size);
    }
    return identity;
}
