#include "symbol/elf/frame_rules.h"

#include <dwarf.h>

enum {
	DEEPEST_EXPRESSION = 16,
};

/** The stack of a DWARF expression. */
struct operands {
	uint64_t at[DEEPEST_EXPRESSION];
	size_t count;
	bool failed;
};

static void push(struct operands *operands, uint64_t value)
{
	operands->failed |= operands->count == DEEPEST_EXPRESSION;
	if (!operands->failed)
		operands->at[operands->count++] = value;
}

static uint64_t pop(struct operands *operands)
{
	operands->failed |= !operands->count;
	return operands->failed ? 0 : operands->at[--operands->count];
}

static void push_register(struct operands *operands, const struct td_frame_state *frame, uint64_t number,
			  uint64_t offset)
{
	operands->failed |= number >= TD_FRAME_REGISTERS || !(frame->known >> number & 1);
	push(operands, operands->failed ? 0 : frame->registers[number] + offset);
}

static void dereference(struct operands *operands, const struct td_frame_state *frame)
{
	uint64_t addr = pop(operands);
	uint64_t offset = (frame->word_size == 4 ? (uint32_t)addr : addr) - frame->memory_at;
	operands->failed |= offset >= frame->memory.size || frame->memory.size - offset < frame->word_size;
	push(operands, operands->failed
			       ? 0
			       : td_load(frame->memory.data + offset, frame->word_size, frame->big_endian));
}

/** The arithmetic that compilers and linkers use, as for the stubs of a PLT. */
static void calculate(struct operands *operands, unsigned operation)
{
	uint64_t right = pop(operands), left = pop(operands);
	if (operation == DW_OP_plus || operation == DW_OP_minus)
		push(operands, operation == DW_OP_plus ? left + right : left - right);
	else if (operation == DW_OP_and)
		push(operands, left & right);
	else if (operation == DW_OP_mul)
		push(operands, left * right);
	else if (operation == DW_OP_shl)
		push(operands, right < 64 ? left << right : 0);
	else if (operation == DW_OP_ge)
		push(operands, (int64_t)left >= (int64_t)right);
	else
		operands->failed = true;
}

/** @is_place: the result is where the value was saved, unless the expression says otherwise. */
static bool evaluate(const struct td_frame_state *frame, uint64_t cfa, const Dwarf_Op *ops, size_t count,
		     bool is_place, uint64_t *value)
{
	struct operands operands = { .count = 0 };
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
			push(&operands, op->atom - DW_OP_lit0);
		else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
			push(&operands, op->number);
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			push_register(&operands, frame, op->atom - DW_OP_breg0, op->number);
		else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
			push_register(&operands, frame, op->number,
				      op->atom == DW_OP_bregx ? op->number2 : 0);
		else if (op->atom == DW_OP_call_frame_cfa)
			push(&operands, cfa);
		else if (op->atom == DW_OP_plus_uconst)
			push(&operands, pop(&operands) + op->number);
		else if (op->atom == DW_OP_deref)
			dereference(&operands, frame);
		else if (op->atom != DW_OP_stack_value)
			calculate(&operands, op->atom);
		is_place &= op->atom != DW_OP_stack_value && op->atom != DW_OP_regx;
	}
	if (is_place)
		dereference(&operands, frame);
	*value = pop(&operands);
	if (frame->word_size == 4)
		*value = (uint32_t)*value;
	return !operands.failed;
}

bool td_frame_step_out(struct td_frame_state *frame, Dwarf_Frame *rules, unsigned count,
		       unsigned stack_pointer, bool *was_signal)
{
	int return_register = dwarf_frame_info(rules, NULL, NULL, was_signal);
	Dwarf_Op room[3], *ops;
	size_t length;
	uint64_t cfa;
	if (return_register < 0 || (unsigned)return_register >= count ||
	    dwarf_frame_cfa(rules, &ops, &length) || !evaluate(frame, 0, ops, length, false, &cfa))
		return false;
	struct td_frame_state caller = *frame;
	caller.registers[stack_pointer] = cfa;
	for (unsigned i = 0; i < count; i++) {
		if (dwarf_frame_register(rules, (int)i, room, &ops, &length))
			return false;
		// A register with no rule keeps its value. Only an undefined return address says more.
		bool is_known = length ? evaluate(frame, cfa, ops, length, true, &caller.registers[i])
				       : i != (unsigned)return_register || !ops;
		if (length || !is_known)
			caller.known = (caller.known & ~(UINT64_C(1) << i)) | (uint64_t)is_known << i;
	}
	caller.pc = caller.registers[return_register];
	bool moved =
		caller.pc != frame->pc || caller.registers[stack_pointer] != frame->registers[stack_pointer];
	*frame = caller;
	return moved && caller.known >> return_register & 1;
}
