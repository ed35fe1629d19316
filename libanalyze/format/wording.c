#include "format/wording.h"

#include "base/scope.h"
#include "format/c_text.h"
#include "format/pointed.h"

#include <ctype.h>
#include <inttypes.h>

/* These bound the work for one event. The longest real formats, those of kvm_exit, have about 15 kB. */
enum {
	MAX_FORMAT_SIZE = 128 << 10,
	MAX_TEXT_SIZE = 256 << 10,
};

struct parser {
	const char *arguments;
	const struct td_event_type *type;
	struct td_abi abi;
	struct td_arena *arena;
};

/* One that is missing is parsed from no text, and so is unknown. */
static struct td_error *parse_argument(struct parser *parser, const struct td_expression **argument)
{
	parser->arguments += *parser->arguments == ',';
	*argument = td_expression_parse(&parser->arguments, parser->type, parser->abi, parser->arena);
	return *argument ? NULL : td_error_nomem();
}

/* *@at is after the percent sign, and ends up after the conversion. */
static struct td_error *parse_conversion(struct parser *parser, const char **at, struct td_wording_part *part)
{
	part->how = td_conversion_parse(at, parser->abi.long_size);
	if (part->how.width_is_argument)
		TD_TRY(parse_argument(parser, &part->width));
	if (part->how.precision_is_argument)
		TD_TRY(parse_argument(parser, &part->precision));
	part->letters = *at += **at != '\0';
	while (part->how.letter == 'p' && isalnum((unsigned char)**at))
		++*at;
	return part->how.letter && part->how.letter != '%' ? parse_argument(parser, &part->value) : NULL;
}

struct td_error *td_wording_parse(const struct td_event_type *type, struct td_abi abi, struct td_arena *arena,
				  const struct td_wording_part **first)
{
	static const char heading[] = "\nprint fmt: ";
	*first = NULL;
	struct parser parser = { type->format ? strstr(type->format, heading) : NULL, type, abi, arena };
	if (!parser.arguments || strlen(parser.arguments) > MAX_FORMAT_SIZE)
		return NULL;
	td_scoped(buf) struct td_buf unquoted = { 0 };
	for (parser.arguments += strlen(heading); *parser.arguments == '"';
	     parser.arguments += strspn(parser.arguments, " \t\n"))
		td_c_unquote(&parser.arguments, &unquoted);
	if (*parser.arguments && *parser.arguments != ',')
		return NULL;
	const char *at = td_arena_copy(arena, td_buf_text(&unquoted), unquoted.size);
	if (!at || unquoted.failed)
		return td_error_nomem();
	do {
		struct td_wording_part *part = TD_NEED(td_arena_alloc(arena, sizeof(*part)));
		*part = (struct td_wording_part){ at, strcspn(at, "%") };
		at += part->text_size;
		if (*at) {
			at++;
			TD_TRY(parse_conversion(&parser, &at, part));
		}
		*first = part;
		first = &part->next;
	} while (*at);
	return NULL;
}

/* A value may need a kernel variable, such as jiffies. The rest of the event is still worth printing. */
static bool put_unknown(const struct td_evaluation *evaluation, struct td_buf *out)
{
	td_buf_putc(out, '?');
	return evaluation->met_variable;
}

static bool put_pointer(const struct td_wording_part *part, const struct td_conversion *how,
			struct td_evaluation *evaluation, struct td_buf *out)
{
	struct td_bytes bytes;
	if (td_pointed_length(part->letters))
		return td_expression_bytes(part->value, evaluation, &bytes) &&
		       td_put_pointed(out, part->letters, how->width ?: !part->width, bytes,
				      evaluation->abi.big_endian);
	struct td_c_integer addr;
	if (!td_expression_number(part->value, evaluation, &addr))
		return put_unknown(evaluation, out);
	addr.bits &= UINT64_MAX >> (64 - 8 * evaluation->abi.long_size);
	const struct td_kernel_memory *memory = evaluation->memory;
	char kind = *part->letters;
	bool is_symbol = kind && strchr("SsFfB", kind);
	if (is_symbol && memory && memory->put_symbol(memory->context, addr.bits, isupper(kind), out))
		return true;
	if (addr.bits || is_symbol)
		td_buf_printf(out, "0x%" PRIx64, addr.bits);
	else
		td_buf_puts(out, "(nil)");
	return true;
}

static bool put_number(struct td_conversion how, const struct td_expression *value,
		       struct td_evaluation *evaluation, struct td_buf *out)
{
	struct td_c_integer number;
	if (!strchr("cdiuoxX", how.letter))
		return false;
	if (!td_expression_number(value, evaluation, &number))
		return put_unknown(evaluation, out);
	how.alternate &= number.bits != 0; // as in trace-cmd's text, where the kernel has 0x0
	if (how.letter != 'c')
		td_conversion_put_integer(&how, number.bits, out);
	else if ((char)number.bits)
		td_buf_putc(out, (char)number.bits);
	return true;
}

static bool put_conversion(const struct td_wording_part *part, struct td_evaluation *evaluation,
			   struct td_buf *out, size_t *spent)
{
	struct td_conversion how = part->how;
	struct td_c_integer width, precision;
	if ((part->width && !td_expression_number(part->width, evaluation, &width)) ||
	    (part->precision && !td_expression_number(part->precision, evaluation, &precision)))
		return false;
	if (part->width)
		td_conversion_set_width(&how, (int32_t)width.bits);
	if (part->precision)
		td_conversion_set_precision(&how, (int32_t)precision.bits);
	size_t start = out->size;
	evaluation->met_variable = false;
	if (how.letter == 'p')
		return put_pointer(part, &how, evaluation, out);
	if (!(how.letter == 's' ? td_expression_text(part->value, evaluation, out)
				: put_number(how, part->value, evaluation, out)))
		return false;
	if (how.letter == 's' && how.precision >= 0 && out->size - start > (size_t)how.precision) {
		*spent += out->size - start;
		td_buf_truncate(out, start + how.precision);
	}
	td_conversion_pad(&how, out, start);
	return true;
}

bool td_wording_apply(const struct td_wording_part *first, struct td_evaluation *evaluation,
		      struct td_buf *out)
{
	size_t start = out->size, discarded = 0;
	for (const struct td_wording_part *part = first; part; part = part->next) {
		td_buf_add(out, part->text, part->text_size);
		if (part->how.letter == '%')
			td_buf_putc(out, '%');
		else if (part->value && !put_conversion(part, evaluation, out, &discarded))
			return false;
		if (out->size - start + discarded > MAX_TEXT_SIZE)
			return false;
	}
	return first;
}
