#include "host/unwind/code_analysis/code_analysis.h"

#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/code_analysis/instruction.h"
#include "host/unwind/code_analysis/prologue.h"

/* Whether the two analyses disagree only because a callee pops an argument. If the callee's code
 * can't be seen, the epilogue's path misses that pop and gives too small a frame. So run it again
 * with the pops guessed, and see whether it then agrees with the prologue. */
static bool hidden_pops_explain(struct code *code, uint64_t address, bool is_return,
                                const struct unwind_rule *by_prologue,
                                const struct unwind_rule *by_epilogue)
{
    struct unwind_rule guessed;

    return code->cpu->callee_may_pop && !location_equal(&by_prologue->cfa, &by_epilogue->cfa) &&
           epilogue_rule(code, address, is_return, REACH_GUESSING_POPS, &guessed) >=
               EPILOGUE_LIKELY &&
           location_equal(&by_prologue->cfa, &guessed.cfa);
}

/* Takes the first of these that gives a rule: an epilogue reached without a call; a sound prologue;
 * an epilogue reached across calls; and with low confidence, a doubtful prologue or epilogue. */
enum confidence code_analysis_rule(struct code *code, uint64_t address, bool is_return,
                                   struct unwind_rule *rule)
{
    enum prologue_result prologue = PROLOGUE_NO_RULE;
    enum epilogue_result epilogue = EPILOGUE_NEVER_RETURNS;
    struct function_bounds function;
    struct instruction call;
    struct unwind_rule by_epilogue;

    /* A jump table follows the call of a switch helper, so analyse from the call itself. */
    if (is_return && instruction_call_before(code, address, &call) &&
        instruction_is_switch_call(&call)) {
        address -= call.size;
        is_return = false;
    }
    /* A path to a return that crosses no call assumes nothing. */
    if (!is_return && epilogue_rule(code, address, false, REACH_NO_CALLS, rule) == EPILOGUE_EXACT)
        return CONFIDENCE_HIGH;
    if (function_find(code, code_strip_mode(code, address) - is_return, &function))
        prologue = prologue_rule(code, &function, address, is_return, rule);
    if (prologue == PROLOGUE_SOUND)
        return CONFIDENCE_HIGH;
    /* On x86, even a doubtful prologue's rule by the frame pointer beats the epilogue's, which
     * can't tell how many arguments the callee has popped. */
    if (prologue && is_return && code->cpu->link == REGISTER_NONE &&
        rule->cfa.base != code->cpu->sp)
        return CONFIDENCE_LOW;
    /* Now trust calls to return. After one that never does, the next function may begin. */
    if (!is_return || !instruction_call_before(code, address, &call) || !call.target ||
        epilogue_is_reachable(code, call.target))
        epilogue = epilogue_rule(code, address, is_return, REACH_CHECKED, &by_epilogue);
    if (prologue && epilogue >= EPILOGUE_LIKELY &&
        hidden_pops_explain(code, address, is_return, rule, &by_epilogue))
        return CONFIDENCE_HIGH;
    if (epilogue >= EPILOGUE_LIKELY || (epilogue == EPILOGUE_UNCERTAIN && !prologue)) {
        *rule = by_epilogue;
        return epilogue >= EPILOGUE_LIKELY ? CONFIDENCE_HIGH : CONFIDENCE_LOW;
    }
    return prologue ? CONFIDENCE_LOW : CONFIDENCE_NONE;
}
