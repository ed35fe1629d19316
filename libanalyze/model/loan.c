#include "model/loan.h"

enum {
	MOST_KEPT_TEXTS = 4096,
};

struct td_error *td_model_borrow(struct td_db *db, struct td_model **model)
{
	for (size_t i = 0; i < td_countof(db->spare_models); i++)
		if ((*model = td_take(db->spare_models[i])))
			return NULL;
	TD_TRY(td_model_open(db->sqlite, model));
	(*model)->observer = &db->observer;
	return NULL;
}

/* A model is not kept if it has grown large, or if the caller may change the rows that it has read. */
void td_model_give_back(struct td_db *db, struct td_model *model)
{
	bool keep = model && model->texts.by_hash.count <= MOST_KEPT_TEXTS &&
		    sqlite3_db_readonly(db->sqlite, "main") == 1;
	for (size_t i = 0; keep && i < td_countof(db->spare_models); i++) {
		if (!db->spare_models[i]) {
			db->spare_models[i] = model;
			db->close_model = td_model_close;
			return;
		}
	}
	td_model_close(model);
}
