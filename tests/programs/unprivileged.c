/* unprivileged COMMAND...: runs it as an ordinary user, who may lock no memory of its own. */
#include <sys/resource.h>
#include <unistd.h>

int main(int count, char **words)
{
    if (count < 2 || setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) || setgid(1000) ||
        setuid(1000))
        return 125;
    execvp(words[1], words + 1);
    return 127;
}
