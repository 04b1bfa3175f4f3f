#include "shared/stream/file_biases.h"

#include "shared/stream/small_hash.h"

enum { KEY_PROBES = 4, PAGE_BITS = 12 };

unsigned file_biases_number(struct file_biases *biases, uint32_t key)
{
    unsigned home = key % (1 << FILE_NUMBER_BITS), number = home;

    for (unsigned i = 0; i < KEY_PROBES; i++) {
        number = home ^ i;
        if (biases->keys[number] == key || !biases->keys[number])
            break;
    }
    biases->keys[number] = key;
    return number;
}

/* Moves the entry to the front of its set, and returns it. A new one has the bias 0. */
static struct file_bias *find(struct file_biases *biases, uint32_t process, unsigned file)
{
    struct file_bias *set = biases->sets[small_hash(process << FILE_NUMBER_BITS, file) % BIAS_SETS];
    struct file_bias found = {process, file, 0};
    unsigned way = 0;

    while (way < BIAS_WAYS && (set[way].process != process || set[way].file != file))
        way++;
    if (!way)
        return set;
    if (way < BIAS_WAYS)
        found = set[way];
    for (way -= way == BIAS_WAYS; way; way--)
        set[way] = set[way - 1];
    *set = found;
    return set;
}

void file_biases_set(struct file_biases *biases, uint32_t process, unsigned file, uint64_t bias)
{
    find(biases, process, file)->bias = bias;
}

uint64_t code_file_bias(struct file_biases *biases, struct coder *coder, uint32_t process,
                        unsigned file, uint64_t bias)
{
    struct file_bias *entry = find(biases, process, file);

    if (!code_flag(coder, &biases->is_known[!entry->bias], bias == entry->bias)) {
        entry->bias = code_number(coder, &biases->pages, bias >> PAGE_BITS) << PAGE_BITS;
        entry->bias += code_number(coder, &biases->rest, bias % (1 << PAGE_BITS));
    }
    return entry->bias;
}
