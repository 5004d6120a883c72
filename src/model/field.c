// SPDX-License-Identifier: MIT
#include "model/field.h"

#include <math.h>
#include <string.h>

const struct field *table_find(const struct table *table, const char *key)
{
	table_each(table, field)
		if (text_is(field->key, key))
			return field;
	return NULL;
}

void row_clear(const struct table *table, void *row)
{
	memset(row, 0, table->row_size);
	table_each(table, field)
		if (field_is_number(field))
			*(double *)((char *)row + field->offset) = NAN;
}

void *rows_add(struct arena *arena, struct rows *rows, const struct table *table)
{
	rows->items =
		arena_with_room(arena, rows->items, rows->count, &rows->capacity, table->row_size);
	void *row = (char *)rows->items + rows->count++ * table->row_size;

	row_clear(table, row);
	return row;
}

void rows_reserve(struct arena *arena, struct rows *rows, const struct table *table, size_t count)
{
	if (rows->count || !count)
		return;
	rows->items = arena_alloc(arena, count * table->row_size);
	rows->capacity = count;
}

const void *rows_at(const struct rows *rows, const struct table *table, size_t index)
{
	return (const char *)rows->items + index * table->row_size;
}

void rows_filter(struct rows *rows, const struct table *table,
		 bool (*keep)(const void *row, const void *context), const void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++) {
		const void *row = rows_at(rows, table, i);

		if (!keep(row, context))
			continue;
		if (kept < i)
			memcpy((char *)rows->items + kept * table->row_size, row, table->row_size);
		kept++;
	}
	rows->count = kept;
}

void values_add(struct arena *arena, struct values *values, struct value value)
{
	values->items = arena_with_room(arena, values->items, values->count, &values->capacity,
					sizeof(value));
	values->items[values->count++] = value;
}

int field_compare(const struct field *field, const void *left, const void *right, bool descending)
{
	bool left_known = field_is_known(field, left), right_known = field_is_known(field, right);
	int order = 0;

	if (!left_known || !right_known)
		return right_known - left_known;
	if (field->kind == FIELD_TEXT)
		order = strcmp(field_text(field, left), field_text(field, right));
	else if (field_is_number(field))
		order = (field_number(field, left) > field_number(field, right)) -
			(field_number(field, left) < field_number(field, right));
	return descending ? -order : order;
}
