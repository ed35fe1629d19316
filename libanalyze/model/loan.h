/*
 * A model that its database keeps between uses, with its prepared statements. A report visits the samples of
 * dozens of kinds, and on a small trace opening a model for each took longer than the visits.
 */
#pragma once

#include "model/model.h"
#include "store/db.h"

/** Each borrower gets a model of its own. Its texts last until it is given back. */
struct td_error *td_model_borrow(struct td_db *db, struct td_model **model);
/** @model may be NULL. */
void td_model_give_back(struct td_db *db, struct td_model *model);

/** td_scoped(loan) struct td_loan loan = { db }; TD_TRY(td_model_borrow(db, &loan.model)); */
struct td_loan {
	struct td_db *db;
	struct td_model *model;
};

static inline void td_drop_loan(struct td_loan *loan)
{
	td_model_give_back(loan->db, loan->model);
}
