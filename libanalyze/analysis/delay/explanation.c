#include "analysis/delay/explanation.h"

void td_explanation_free(struct td_explanation *explanation)
{
	td_vec_free(&explanation->parts);
	td_vec_free(&explanation->segments);
	td_arena_free(&explanation->arena);
}
