/* The codec's work on a lean stack (lean.h). The agent walks it by the desk's frame rules if it can
 * (codec_frames.c), and else sends every word that the filter keeps (codec_lean_words.c). The
 * decoder needs no rules for either. */

#include "shared/perf_abi.h"
#include "shared/stream/codec_parts.h"
#include "shared/thread_time.h"

/* Where the kernel's copy runs into the top of a stack, its end varies by less than this. */
enum { TOP_SLACK = 256 };

/* A list whose positions are the PERF_REG_* numbers. The first loop encodes; the second codes the
 * end of the list, or decodes all of it. */
void code_lean_registers(struct pointer_predictor *predictor, const struct lean_view *view,
                         uint64_t wanted, struct codec_item *item)
{
    uint32_t number = 0;
    uint64_t value = 0;

    wanted = item ? 0 : wanted & view->layout->registers_mask;
    for (; wanted; wanted &= wanted - 1) {
        number = (uint32_t)__builtin_ctzll(wanted);
        value = lean_register(view, number);
        if (number != view->layout->sp_register && lean_keeps_register(view, number, value))
            predictor_code(predictor, true, &number, &value);
    }
    while (predictor_code(predictor, false, &number, &value) && item) {
        item->lean.known |= (uint64_t)1 << number % USER_REGISTERS_MAX;
        item->lean.registers[number % USER_REGISTERS_MAX] = value;
    }
}

/* A copy has the full size, unless it runs into the top of the stack. So its size is predicted from
 * the largest so far, and from where the origin's last shorter one ended. */
uint32_t code_copy_size(struct codec *codec, struct sample_origin *origin,
                        const struct lean_view *view)
{
    struct codec_history *history = &codec->history;
    struct codec_models *models = &history->models;
    struct coder *coder = &codec->coder;
    uint64_t size = view->stack.size, top = view->sp + size;

    origin->had_full_copy =
        code_flag(coder, &models->is_full[origin->had_full_copy], size == history->stack_room);
    if (origin->had_full_copy)
        return (uint32_t)history->stack_room;
    if (code_flag(coder, &models->is_near_top, top - origin->stack_top + TOP_SLACK < 2 * TOP_SLACK))
        size = code_change(coder, &models->tops, &origin->stack_top, top) - view->sp;
    else
        size = code_number(coder, &models->copy_sizes, size);
    size = (uint16_t)size;
    origin->stack_top = view->sp + size;
    if (size > history->stack_room)
        history->stack_room = size;
    return (uint32_t)size;
}

/* Walks the stack, and codes whether that worked and how many frames had rules before one lacked
 * it. From that the desk knows which rule to make, or to send again. Returns whether it was
 * walked. */
static bool code_walk(struct codec *codec, struct sample_origin *origin,
                      const struct lean_view *view, struct codec_item *item)
{
    struct codec_models *models = &codec->history.models;
    struct coder *coder = &codec->coder;
    struct walked_stack *walked = item ? NULL : &codec->board->walked;
    bool is_walked = walked && frame_walk(&codec->board->rules, view, walked);
    uint64_t ruled_frames = 0;

    origin->was_walked = code_flag(coder, &models->is_walked[origin->was_walked], is_walked);
    origin->lacked_rule =
        !origin->was_walked ||
        code_flag(coder, &models->lacks_rule[origin->lacked_rule], walked && walked->lacks_rule);
    if (origin->lacked_rule)
        ruled_frames = code_number(coder, &models->ruled_frames, walked ? walked->ruled_frames : 0);
    codec->wants_rules |= origin->lacked_rule;
    if (item) {
        item->lean.lacks_rule = origin->lacked_rule;
        item->lean.ruled_frames = (uint32_t)ruled_frames;
    }
    return origin->was_walked;
}

uint32_t code_lean(struct codec *codec, struct sample_origin *origin,
                   const struct sample_layout *layout, struct sample_parts *parts,
                   struct codec_item *item)
{
    struct codec_models *models = &codec->history.models;
    unsigned abi = code_symbol(&codec->coder, models->abis[origin->abi], 2, (unsigned)parts->abi);
    uint64_t *ip = &parts->words[WORD_IP], pc;
    uint32_t ip_id;

    codec->coder.failed |= abi > PERF_SAMPLE_REGS_ABI_64;
    parts->abi = origin->abi = (uint8_t)(codec->coder.failed ? 0 : abi);
    if (item)
        item->lean = (struct lean_stack){.abi = origin->abi, .words = item->words};
    /* A kernel thread has no user's stack. */
    if (!origin->abi)
        return code_sampled_ip(codec, parts);

    struct lean_view view =
        lean_view_of(item ? NULL : &codec->board->filter, &codec->history.addresses.code, layout,
                     parts, codec->big_endian);

    /* A walked stack ends with the user's PC, which is the IP unless the kernel was running. For a
     * filtered stack the IP goes first, since the stack is predicted from it. */
    if (code_walk(codec, origin, &view, item)) {
        ip_id = code_walked_stack(codec, origin, &view, &pc, item);
        if (code_flag(&codec->coder, &models->is_at_pc[origin->was_in_kernel], *ip == pc))
            *ip = pc;
        else
            ip_id = code_sampled_ip(codec, parts);
    } else {
        ip_id = code_sampled_ip(codec, parts);
        code_filtered_stack(codec, origin, &view, *ip, ip_id, item);
    }
    if (item) {
        item->lean.known |= (uint64_t)1 << layout->sp_register;
        item->lean.registers[layout->sp_register] = view.sp;
        parts->misc |= origin->was_walked ? MISC_FRAME_RULES : 0;
    }
    return ip_id;
}
