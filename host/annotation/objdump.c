#include "host/annotation/objdump.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/annotation/excerpt.h"
#include "host/annotation/listing.h"
#include "host/annotation/toolchain.h"
#include "host/base/file.h"

/* What objdump gets as descriptors 1, 2 and 3. */
enum { OUTPUT, MESSAGES, COPY, JOB_FILES };
#define COPY_PATH "/dev/fd/3"

enum { ARGUMENTS_MAX = 16, MESSAGE_MAX = 300 };

struct objdump_job {
    struct annotation *annotation;
    const struct annotate_options *options;
    const struct image *image;
    const char *path;
    const char *section; /* Of a module, whose sections all start at 0. */
    bool is_excerpt, has_names;
    bool old_llvm; /* It refused -z or -C. */
    struct listing_options listing;
    int fds[JOB_FILES];
};

/* objdump names an address after the nearest symbol before it, which in a stripped file is often
 * another function. The report's names are used instead. */
static bool rename_address(void *context, uint64_t address, const char *label, struct buffer *name)
{
    const struct objdump_job *job = context;
    const struct symbol *symbol = job->annotation->symbol;

    if (address - symbol->start >= symbol->size)
        symbol = object_symbol(symbol->object, address);
    if (!symbol)
        return job->is_excerpt ||
               (!job->has_names && (strstr(label, "+0x") || strstr(label, "-0x")));
    buffer_add_text(name, symbol->name);
    if (address != symbol->start)
        buffer_printf(name, "+%#" PRIx64, address - symbol->start);
    return true;
}

static bool use_copy(struct objdump_job *job, const void *bytes, size_t size, struct error *error)
{
    job->path = COPY_PATH;
    return file_write(job->fds[COPY], bytes, size) || error_set(error, "copying its code: %m");
}

static bool use_excerpt(struct objdump_job *job, struct error *error)
{
    struct buffer elf = {0};
    bool ok = excerpt_build(&elf, job->annotation->symbol)
                  ? use_copy(job, elf.items, elf.count, error)
                  : error_set(error,
                              "its code is not in %s; give the file that ran, not only its "
                              "debug file",
                              job->image->path ? job->image->path : "the recording");

    job->is_excerpt = true;
    vec_deinit(&elf);
    return ok;
}

/* Where a CPU has two instruction sets, objdump needs a symbol that says which a function is in. */
static bool hides_mode(const struct objdump_job *job)
{
    const struct symbol *symbol = job->annotation->symbol;

    if (job->image->cpu->mapping_symbols)
        return !image_mapping_symbol(job->image, symbol->start);
    return job->image->cpu->has_mode_bit && (!job->has_names || symbol->unnamed);
}

/* Decides what objdump reads: the file itself where that works. */
static bool choose_file(struct objdump_job *job, struct error *error)
{
    struct annotation *annotation = job->annotation;
    const struct symbol *symbol = annotation->symbol;
    const struct image *image = job->image;
    struct image_range unused;

    job->has_names = image_section(image, ".symtab", &unused);
    if (symbol->object->kind == OBJECT_MODULE) {
        if (!object_section(symbol->object, symbol->start, &job->section, &annotation->bias))
            return error_set(error, "%s doesn't hold it; is that the module that ran?",
                             image->path);
    } else if (!image_section(image, ".text", &unused) || hides_mode(job)) {
        return use_excerpt(job, error);
    }
    if (!image->path)
        return use_copy(job, image->bytes, image->size, error);
    /* To objdump, a word that starts with '-' is an option, and one with '@' a file of them. */
    job->path = arena_printf(&annotation->arena, "%s%s", strchr("-@", *image->path) ? "./" : "",
                             image->path);
    return true;
}

static void make_arguments(const struct objdump_job *job, const char *program, const char **argv)
{
    struct arena *arena = &job->annotation->arena;

    *argv++ = program;
    *argv++ = "-d";
    *argv++ = arena_printf(arena, "--start-address=0x%" PRIx64, job->listing.start);
    *argv++ = arena_printf(arena, "--stop-address=0x%" PRIx64, job->listing.stop);
    if (!job->old_llvm) {
        *argv++ = "-z"; /* Runs of zeros are listed too: on MIPS they are nops. */
        *argv++ = "-C";
    }
#ifdef NO_LIBDW
    if (job->options->source || job->options->print_line)
        *argv++ = "-l";
#endif
    if (job->section)
        *argv++ = arena_printf(arena, "--section=%s", job->section);
    if (job->options->style) {
        *argv++ = "-M";
        *argv++ = job->options->style;
    }
    *argv++ = job->path;
    *argv = NULL;
}

/* Returns the wait status, or -1 with errno set. */
static int spawn(const struct objdump_job *job, const char *program)
{
    const char *argv[ARGUMENTS_MAX];
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int status;

    for (int i = OUTPUT; i <= MESSAGES; i++)
        if (ftruncate(job->fds[i], 0) < 0 || lseek(job->fds[i], 0, SEEK_SET) < 0)
            return -1;
    make_arguments(job, program, argv);
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < JOB_FILES; i++)
        posix_spawn_file_actions_adddup2(&actions, job->fds[i], STDOUT_FILENO + i);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    int failure = posix_spawnp(&pid, program, &actions, NULL, (char **)argv, environ);

    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    if (failure)
        return -1;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return -1;
    return status;
}

/* The start of what objdump said, as one line. */
static void read_message(const struct objdump_job *job, char message[static MESSAGE_MAX])
{
    ssize_t size = pread(job->fds[MESSAGES], message, MESSAGE_MAX - 1, 0);

    while (size > 0 && strchr("\n\r ", message[size - 1]))
        size--;
    message[size > 0 ? size : 0] = '\0';
    for (char *at = message; (at = strpbrk(at, "\n\r\t"));)
        *at = ' ';
}

static bool llvm_misreads(const struct objdump_job *job)
{
    return job->annotation->symbol->mode_bit &&
           job->image->flags & job->image->cpu->objdump.llvm_lacks.flag;
}

static bool run(struct objdump_job *job, const char *program, struct error *error)
{
    char message[MESSAGE_MAX];
    struct mapped_file output;
    int status = spawn(job, program);

    if (status < 0)
        return error_set(error, "can't run %s: %m", program);
    read_message(job, message);
    if (status && !job->old_llvm && (strstr(message, "'-z'") || strstr(message, "'-C'"))) {
        job->old_llvm = true;
        return run(job, program, error);
    }
    if (WIFSIGNALED(status))
        return error_set(error, "%s died of signal %d%s%s", program, WTERMSIG(status),
                         *message ? ": " : "", message);
    if (status)
        return error_set(error, "%s failed with status %d%s%s", program, WEXITSTATUS(status),
                         *message ? ": " : "", message);
    if (!file_map_fd(&output, job->fds[OUTPUT], program, error))
        return false;
    if (llvm_misreads(job) && listing_is_llvms((const char *)output.bytes, output.size)) {
        file_unmap(&output);
        return error_set(error, "%s can't decode %s", program,
                         job->image->cpu->objdump.llvm_lacks.name);
    }
    listing_parse(job->annotation, (const char *)output.bytes, output.size, &job->listing);
    file_unmap(&output);
    /* GNU objdump only warns of a style that it doesn't know, and then lists nothing. */
    return job->annotation->lines.count ||
           error_set(error, "%s listed no instruction%s%s", program, *message ? ": " : "", message);
}

static bool run_any(struct objdump_job *job, struct error *error)
{
    const struct cpu *cpu = job->image->cpu;
    struct objdump_list programs = {0};
    struct error first, later;
    bool ok = false;

    error_set(&first, "no objdump on PATH");
    if (job->options->objdump)
        vec_push(&programs, job->options->objdump);
    else
        toolchain_find(cpu, &programs, &job->annotation->arena);
    for (size_t i = 0; !ok && i < programs.count; i++)
        ok = run(job, programs.items[i], i ? &later : &first);
    vec_deinit(&programs);
    return ok || error_set(error,
                           "%s; for %s code, install %s%s, or name your toolchain's objdump "
                           "with --objdump",
                           first.text, cpu->name, cpu->objdump.package,
                           llvm_misreads(job) ? "" : " or llvm");
}

bool objdump_list(struct annotation *annotation, const struct annotate_options *options,
                  struct error *error)
{
    const struct symbol *symbol = annotation->symbol;
    struct objdump_job job = {annotation, options, .image = object_image(symbol->object)};
    bool ok = true;

    for (int i = 0; i < JOB_FILES; i++)
        if ((job.fds[i] = memfd_create("objdump", MFD_CLOEXEC)) < 0)
            ok = error_set(error, "no file for objdump's output: %m");
    if (ok && choose_file(&job, error)) {
        uint64_t start = symbol->start - annotation->bias;

        job.listing = (struct listing_options){
            .cpu = job.image->cpu,
            .start = start,
            .stop = start + (symbol->size ? symbol->size : 1),
            .name = symbol->name,
            /* A module isn't linked: only its relocations, which objdump reads, tell its calls. */
            .rename = job.section ? NULL : rename_address,
            .context = &job,
        };
        ok = run_any(&job, error);
    } else {
        ok = false;
    }
    for (int i = 0; i < JOB_FILES; i++)
        if (job.fds[i] >= 0)
            close(job.fds[i]);
    return ok;
}
