/* ask.h: a question about a run, for the language model that the user has configured. */
#pragma once

#include "codec/json/document.h"
#include "server/request.h"

typedef struct {
    cJSON *reply; /* holds the rest; the caller deletes it */
    const char *model, *text;
    const char *left_out; /* what did not fit in the model's context; NULL if all did */
} xp_model_answer;

/* Sends the verdict, the advice, the critical path's largest ops and `source`, which may be empty. */
bool xp_ask(const xp_run *run, const xp_selection *selection, const char *question, xp_text source,
            xp_model_answer *out, xp_error *err);

bool xp_answer_ask(xp_request *request, xp_error *err);
