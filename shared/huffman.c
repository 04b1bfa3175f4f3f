#include "shared/huffman.h"

/* The leaves come first, by rising weight. Each inner node follows its children. */
struct huffman_node {
    uint16_t weight, symbol, parent, depth;
};

/* Shell's sort. */
static void sort_by_weight(struct huffman_node *nodes, unsigned count)
{
    for (unsigned gap = 63; gap; gap /= 4) {
        for (unsigned i = gap, at; i < count; i++) {
            struct huffman_node node = nodes[i];

            for (at = i; at >= gap && nodes[at - gap].weight > node.weight; at -= gap)
                nodes[at] = nodes[at - gap];
            nodes[at] = node;
        }
    }
}

/* Inner nodes arise by rising weight too, so the lightest that has no parent is the first such of
 * either kind. Returns the greatest depth. */
static unsigned build_tree(struct huffman_node *nodes, unsigned leaves)
{
    unsigned leaf = 0, inner = leaves, root = 2 * leaves - 2;

    for (unsigned parent = leaves; parent <= root; parent++) {
        nodes[parent] = (struct huffman_node){0};
        for (unsigned i = 0; i < 2; i++) {
            unsigned child =
                leaf < leaves && (inner == parent || nodes[leaf].weight <= nodes[inner].weight)
                    ? leaf++
                    : inner++;

            nodes[child].parent = (uint16_t)parent;
            nodes[parent].weight += nodes[child].weight;
        }
    }
    for (unsigned i = root; i-- > 0;)
        nodes[i].depth = nodes[nodes[i].parent].depth + 1;
    return nodes[0].depth;
}

void huffman_choose_lengths(struct huffman_symbol *symbols, unsigned count, unsigned length_max)
{
    struct huffman_node nodes[2 * HUFFMAN_SYMBOLS_MAX];
    unsigned leaves = 0;

    for (unsigned i = 0; i < count; i++) {
        symbols[i].length = 0;
        if (symbols[i].uses || leaves + (count - i) <= 2)
            nodes[leaves++] = (struct huffman_node){.weight = symbols[i].uses, .symbol = i};
    }
    sort_by_weight(nodes, leaves);
    /* Weights that differ less make a flatter tree. */
    while (build_tree(nodes, leaves) > length_max)
        for (unsigned i = 0; i < leaves; i++)
            nodes[i].weight = nodes[i].weight / 2 + 1;
    for (unsigned i = 0; i < leaves; i++)
        symbols[nodes[i].symbol].length = (uint8_t)nodes[i].depth;
}

void huffman_assign_codes(struct huffman_symbol *symbols, unsigned count)
{
    unsigned next[HUFFMAN_LENGTH_MAX + 1] = {0};

    /* How many codes each length has, and then the first of them. */
    for (unsigned i = 0; i < count; i++)
        next[symbols[i].length]++;
    for (unsigned length = 1, code = 0; length <= HUFFMAN_LENGTH_MAX; length++) {
        unsigned codes = next[length];

        next[length] = code;
        code = 2 * (code + codes);
    }
    for (struct huffman_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        unsigned code = next[symbol->length]++, reversed = 0;

        for (unsigned i = 0; i < symbol->length; i++, code >>= 1)
            reversed = reversed << 1 | (code & 1);
        symbol->code = (uint16_t)reversed;
    }
}
