/* page.h: the routes of our own page, which docs/page-api.md describes. */
#pragma once

#include "analysis/table.h"
#include "server/request.h"
#include "workspace/settings.h"

/* Loads the run with the request's selection; the second also returns its timeline, or NULL. */
bool xp_page_open(xp_request *request, xp_error *err);
xp_timeline *xp_page_timeline(xp_request *request, xp_error *err);

/* Lists the request's run in the empty catalog, without loading it. NULL on failure; free the catalog either way. */
const xp_run_listing *xp_page_find(xp_request *request, xp_catalog *catalog, xp_error *err);

/* As the member "settings": those that are not about one run. */
void xp_page_write_settings(xp_request *request, const xp_settings *settings, const char *problem);
void xp_page_write_table(xp_buffer *out, const xp_table *table);
/* As the member "columns". */
void xp_page_write_columns(xp_buffer *out, const xp_column *columns);

bool xp_answer_runs(xp_request *request, xp_error *err);
bool xp_answer_facts(xp_request *request, xp_error *err);
bool xp_answer_cancel(xp_request *request, xp_error *err);
bool xp_answer_download(xp_request *request, xp_error *err);
bool xp_answer_save(xp_request *request, xp_error *err);
bool xp_answer_revert(xp_request *request, xp_error *err);
bool xp_answer_delete(xp_request *request, xp_error *err);
bool xp_answer_trash(xp_request *request, xp_error *err);
bool xp_answer_restore(xp_request *request, xp_error *err);
bool xp_answer_upload_begin(xp_request *request, xp_error *err);
bool xp_answer_upload_piece(xp_request *request, xp_error *err);
bool xp_answer_upload_finish(xp_request *request, xp_error *err);
bool xp_answer_upload_abandon(xp_request *request, xp_error *err);
bool xp_answer_query(xp_request *request, xp_error *err);
bool xp_answer_schema(xp_request *request, xp_error *err);
bool xp_answer_compare(xp_request *request, xp_error *err);
bool xp_answer_timeline(xp_request *request, xp_error *err);
bool xp_answer_tile(xp_request *request, xp_error *err);
bool xp_answer_samples(xp_request *request, xp_error *err);
bool xp_answer_event(xp_request *request, xp_error *err);
bool xp_answer_search(xp_request *request, xp_error *err);
bool xp_answer_flows(xp_request *request, xp_error *err);
bool xp_answer_path(xp_request *request, xp_error *err);
bool xp_answer_meetings(xp_request *request, xp_error *err);
bool xp_answer_heat_map(xp_request *request, xp_error *err);
bool xp_answer_programs(xp_request *request, xp_error *err);
bool xp_answer_graph(xp_request *request, xp_error *err);
bool xp_answer_program_text(xp_request *request, xp_error *err);
bool xp_answer_source(xp_request *request, xp_error *err);
bool xp_answer_roofline(xp_request *request, xp_error *err);
