/* Never run: a function that holds another, between two small neighbours. */
__asm__(".text\n"
        ".type before, %function\n.type outer, %function\n"
        ".type inner, %function\n.type after, %function\n"
        "before: .skip 16\n.size before, 16\n"
        "outer: .skip 16\n"
        "inner: .skip 16\n.size inner, 16\n"
        ".skip 16\n.size outer, 48\n"
        "after: .skip 16\n.size after, 16\n");

int main(void)
{
    return 0;
}
