/* SPDX-License-Identifier: MIT */
/*
 * A table describes one type of row. Every output is written from the tables, so a new column is a
 * struct member, a line in its table and an assignment in a source.
 *
 * Numbers are doubles in the unit that their key names, and NAN is unknown. Text is NULL when
 * unknown, and holds whatever bytes its owner chose: each output makes it safe for itself.
 */
#pragma once

#include <math.h>

#include "util/arena.h"
#include "util/units.h"

enum field_kind {
	FIELD_TEXT,
	FIELD_ID,   /* a whole number that names something */
	FIELD_FLAG, /* 0 or 1 */
	FIELD_TIME, /* seconds since 1970 */
	FIELD_GAUGE,
	FIELD_COUNTER, /* never goes back */
	FIELD_VALUES,  /* struct values: names that differ from GPU to GPU */
	FIELD_ROWS,    /* struct rows, described by `nested` */
};

enum field_flag {
	FIELD_ESTIMATE = 1 << 0,     /* sampled, not counted: shown with a '~' */
	FIELD_PER_PROCESS = 1 << 1,  /* each of a process's rows repeats it, so it counts once */
	FIELD_ADDS_UP = 1 << 2,	     /* the sum over processes means something */
	FIELD_HEXADECIMAL = 1 << 3,  /* people know it in that form */
	FIELD_KFD_ACTIVITY = 1 << 4, /* it is read only for a view that needs `kfd_activity` */
};

struct field {
	const char *key; /* in JSON and on the command line */
	size_t offset;
	enum field_kind kind;
	enum unit unit;
	const char *title, *help;
	uint8_t width;	  /* in terminal cells */
	uint8_t priority; /* 0: not a default column; narrow terminals drop high numbers first */
	uint8_t flags;
	const struct table *nested;
};

/* FIELD(struct gpu_row, power_watts, GAUGE, WATTS, "POWER", "Help", .width = 5) */
#define FIELD(row, member, kind_, unit_, title_, ...)                                   \
	{                                                                               \
		.key = #member, .offset = offsetof(row, member), .kind = FIELD_##kind_, \
		.unit = UNIT_##unit_, .title = title_, .help = __VA_ARGS__              \
	}

struct table {
	const char *key;
	const struct field *fields;
	size_t field_count, row_size;
};

#define FIELD_LIST_MAX 128

/* Some fields of one table, in the order in which the user wants them. */
struct field_list {
	const struct field *items[FIELD_LIST_MAX];
	size_t count;
};

#define TABLE(key, fields, row)                              \
	{                                                    \
		key, fields, ARRAY_SIZE(fields), sizeof(row) \
	}
#define table_each(table, field)                          \
	for (const struct field *field = (table)->fields; \
	     field < (table)->fields + (table)->field_count; field++)

struct rows {
	void *items;
	size_t count, capacity;
};

/* A typed array of rows; `.any` is the same array for code that works from the table. */
#define ROWS(type)                              \
	union {                                 \
		struct rows any;                \
		struct {                        \
			type *items;            \
			size_t count, capacity; \
		};                              \
	}
/* The rows of a const struct are const too, so a view cannot change a snapshot that it is shown. */
#define rows_first(rows) \
	_Generic(&(rows).count,                                                          \
		const size_t *: (const __typeof__(*(rows).items) *)(rows).items,         \
		default: (rows).items)
#define rows_each(rows, row)                                  \
	for (__typeof__(rows_first(rows)) row = (rows).items; \
	     row && row < (rows).items + (rows).count; row++)

struct value {
	const char *key, *title;
	enum unit unit;
	double number;
	const char *text; /* if not NULL, the value is this and not the number */
};

/* Unknown while it is empty. */
struct values {
	struct value *items;
	size_t count, capacity;
};

const struct field *table_find(const struct table *table, const char *key);

/* Makes every field of the row unknown. */
void row_clear(const struct table *table, void *row);
/* Appends a row with every field unknown. Earlier rows may move. */
void *rows_add(struct arena *arena, struct rows *rows, const struct table *table);
/* Gives an empty list room for so many, which spares the copies that growing would take. */
void rows_reserve(struct arena *arena, struct rows *rows, const struct table *table, size_t count);
const void *rows_at(const struct rows *rows, const struct table *table, size_t index);
/* Removes the rows that `keep` refuses; the rest stay in order. */
void rows_filter(struct rows *rows, const struct table *table,
		 bool (*keep)(const void *row, const void *context), const void *context);
/* The strings must live as long as the arena. */
void values_add(struct arena *arena, struct values *values, struct value value);

static inline bool field_is_number(const struct field *field)
{
	return field->kind != FIELD_TEXT && field->kind != FIELD_VALUES &&
	       field->kind != FIELD_ROWS;
}

static inline const void *field_member(const struct field *field, const void *row)
{
	return (const char *)row + field->offset;
}

static inline double field_number(const struct field *field, const void *row)
{
	return *(const double *)field_member(field, row);
}

static inline const char *field_text(const struct field *field, const void *row)
{
	return *(const char *const *)field_member(field, row);
}

static inline const struct values *field_values(const struct field *field, const void *row)
{
	return field_member(field, row);
}

static inline const struct rows *field_rows(const struct field *field, const void *row)
{
	return field_member(field, row);
}

static inline bool field_is_known(const struct field *field, const void *row)
{
	if (field_is_number(field))
		return !isnan(field_number(field, row));
	if (field->kind == FIELD_TEXT)
		return field_text(field, row);
	return field->kind == FIELD_ROWS || field_values(field, row)->count;
}

/* Whether it is worth a column: it is known and, if it is an amount or a flag, not zero. */
static inline bool field_has_content(const struct field *field, const void *row)
{
	return field_is_known(field, row) && (!field_is_number(field) || field->kind == FIELD_ID ||
					      field_number(field, row) != 0);
}

/* Orders two rows by a number or text field. Unknown comes last in both directions. */
int field_compare(const struct field *field, const void *left, const void *right, bool descending);
