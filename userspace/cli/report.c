// SPDX-License-Identifier: MIT
#include "cli/report.h"

#include "cli/text.h"
#include "common/error.h"

json_t *report_text_or_null(const char *text)
{
	return *text ? text_json(text) : json_null();
}

int report_append(json_t *array, json_t *value)
{
	return json_array_append_new(array, value) ? error_no_memory() : 0;
}

int report_append_once(json_t *array, json_t *value)
{
	const json_t *each;
	size_t i;

	json_array_foreach(array, i, each) {
		if (json_equal(each, value)) {
			json_decref(value);
			return 0;
		}
	}
	return report_append(array, value);
}

int report_set(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new(object, key, value) ? error_no_memory() : 0;
}

const char *report_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

unsigned long long report_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

double report_real(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool report_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

const char *report_text_or_dash(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "-";
}
