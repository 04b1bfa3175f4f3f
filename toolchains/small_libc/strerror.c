/* For the minimal agent: musl's words for the errors of files, lines and sockets that a user is
 * likely to meet, and a number for the others. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct {
    int number;
    const char *text;
} messages[] = {
    {EACCES, "Permission denied"},
    {EADDRINUSE, "Address in use"},
    {EHOSTUNREACH, "Host is unreachable"},
    {EINVAL, "Invalid argument"},
    {EIO, "I/O error"},
    {EISDIR, "Is a directory"},
    {ENETUNREACH, "Network unreachable"},
    {ENOENT, "No such file or directory"},
    {ENOEXEC, "Exec format error"},
    {ENOMEM, "Out of memory"},
    {ENOSPC, "No space left on device"},
    {EPERM, "Operation not permitted"},
    {EROFS, "Read-only file system"},
    {ETIMEDOUT, "Operation timed out"},
};

char *strerror(int number)
{
    static char other[sizeof "errno -2147483648"];

    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++)
        if (messages[i].number == number)
            return (char *)messages[i].text;
    snprintf(other, sizeof other, "errno %d", number);
    return other;
}
