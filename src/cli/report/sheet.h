/* CSV as spreadsheets save it: with commas, semicolons, tabs or bars between the cells. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* An array of {"line": NUMBER, "cells": [TEXT...]}, without comments, empty rows, empty cells at the end of a row, and
 * the space around cells. NULL, with the reason in `error`, if a quote is never closed. */
json_t *sheet_parse(const char *text, struct buffer *error);

/* The text of a cell; "" past the last. */
const char *sheet_cell(const json_t *cells, size_t column);
