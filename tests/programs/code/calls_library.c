/* The program for moves_text.c as a library. */
int library_main(int count, char **words);

int main(int count, char **words)
{
    return library_main(count, words) != 0;
}
