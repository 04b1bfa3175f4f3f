#include "host/rotation/carried_jit.h"

#include "host/base/memory.h"
#include "host/rotation/range_set.h"

/* Each function is one allocation, with its code and its name after it. */
struct jit_compiler {
    VEC(struct jit_function *) functions; /* In the order in which they came. */
    struct table by_start;                /* The last of them at each address. */
    struct table serials;                 /* Of all that came, since a map may be sent again. */
};

static struct jit_function *copy_function(const struct jit_function *function)
{
    size_t name_size = strlen(function->name) + 1;
    struct jit_function *copy = memory_alloc(1, sizeof *copy + function->code_size + name_size);
    uint8_t *code = (uint8_t *)(copy + 1);

    *copy = *function;
    if (function->code_size)
        memcpy(code, function->code, function->code_size);
    copy->code = code;
    copy->name = memcpy(code + function->code_size, function->name, name_size);
    return copy;
}

bool carried_jit_take(struct carried_jit *jit, const struct jit_function *taken)
{
    struct jit_compiler *compiler = table_get(&jit->processes, (uint32_t)taken->process);
    struct jit_function function = *taken;

    if (!compiler) {
        compiler = memory_alloc(1, sizeof *compiler);
        table_add(&jit->processes, (uint32_t)function.process, compiler);
    }
    if (function.serial && table_put(&compiler->serials, function.serial, compiler))
        return false;

    /* What it was moved from may be gone by the time that it is written. */
    const struct jit_function *old =
        function.moved_from ? table_get(&compiler->by_start, function.moved_from) : NULL;

    if (old) {
        function.moved_from = 0;
        function.name = old->name;
        function.code = old->code;
        function.code_size = old->code_size;
    }
    if (function.size) {
        vec_push(&compiler->functions, copy_function(&function));
        table_put(&compiler->by_start, function.start, *vec_last(&compiler->functions));
    }
    return true;
}

/* Samples may still come from before a function that was written after `now`. */
static void drop_replaced(struct jit_compiler *compiler, uint64_t now)
{
    struct jit_function **functions = compiler->functions.items;
    range_set covered = {0};
    size_t kept = 0;

    for (size_t i = compiler->functions.count; i-- > 0;) {
        struct closed_range range = range_from(functions[i]->start, functions[i]->size);

        if (range_set_holds(&covered, range)) {
            table_remove(&compiler->by_start, range.start, functions[i]);
            free(functions[i]);
            functions[i] = NULL;
        } else if (functions[i]->latest <= now) {
            range_set_add(&covered, range);
        }
    }
    for (size_t i = 0; i < compiler->functions.count; i++)
        if (functions[i])
            functions[kept++] = functions[i];
    compiler->functions.count = kept;
    vec_deinit(&covered);
}

static void write_functions(const struct jit_compiler *compiler, struct journal *journal)
{
    struct buffer body = {0}, entry = {0};

    vec_each(each, &compiler->functions) {
        const struct jit_function *function = *each;
        uint8_t numbers[JIT_NUMBERS_SIZE_MAX];

        body.count = entry.count = 0;
        buffer_add(&body, numbers, (size_t)(jit_function_put_numbers(numbers, function) - numbers));
        buffer_add(&body, function->code, function->code_size);
        buffer_add(&body, function->name, strlen(function->name) + 1);
        journal_encode_message(&entry, MESSAGE_JIT_FUNCTION, body.items, body.count);
        journal_add_encoded(journal, entry.items, entry.count);
    }
    vec_deinit(&body);
    vec_deinit(&entry);
}

static void destroy_compiler(struct jit_compiler *compiler)
{
    vec_each(function, &compiler->functions)
        free(*function);
    vec_deinit(&compiler->functions);
    table_deinit(&compiler->by_start);
    table_deinit(&compiler->serials);
    free(compiler);
}

void carried_jit_write(struct carried_jit *jit, const struct table *needed, uint64_t now,
                       struct journal *journal)
{
    struct table kept = {0};

    table_each(slot, &jit->processes) {
        if (table_get(needed, slot->key)) {
            drop_replaced(slot->value, now);
            write_functions(slot->value, journal);
            table_add(&kept, slot->key, slot->value);
        } else {
            destroy_compiler(slot->value);
        }
    }
    table_deinit(&jit->processes);
    jit->processes = kept;
}

void carried_jit_deinit(struct carried_jit *jit)
{
    table_each(slot, &jit->processes)
        destroy_compiler(slot->value);
    table_deinit(&jit->processes);
}
