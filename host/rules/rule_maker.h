/* Makes frame rules for the agent. It unwinds each sample for which the agent lacked one, and gives
 * rules for all the functions on that stack. shared/stream/frame_rules.h says what they are for. */
#pragma once

#include "host/machine/machine.h"
#include "host/symbols/resolver.h"
#include "shared/stream/frame_rules.h"

struct rule_maker;

/* `send` gets each rule, and gets it again if the agent seems to have missed or forgotten it. */
struct rule_maker *rule_maker_create(const struct recording *recording, struct resolver *resolver,
                                     void (*send)(void *context, const struct frame_rule *rule),
                                     void *context);
void rule_maker_destroy(struct rule_maker *maker);
/* All records, in their order. */
void rule_maker_take(struct rule_maker *maker, const struct record *record);
/* Gives rules for one more block of code that no stack has been in yet, but that is likely to be
 * sampled. False if there is none. */
bool rule_maker_guess(struct rule_maker *maker);
