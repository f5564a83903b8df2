/* neuron.h: AWS Neuron's device and system profiles, as neuron-explorer converts them. */
#pragma once

#include "import/folder_formats.h"

extern const xp_format xp_neuron_json_format;
/* A folder with a Parquet or CSV file for each table. */
extern const xp_folder_format xp_neuron_tables_format;

/* Whether the run holds a Neuron profile that may have been made from this NTFF; from any, if `ntff` is NULL. */
bool xp_has_neuron_profile(const xp_run *run, const char *ntff);
