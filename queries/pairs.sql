-- The ordered pairs whose values are both known, listed one by one.
-- Inputs: ends(x_id, y_id), distinct; known_values(id, key, attribute, value).
-- Grain: one row per (attribute, x_key, other_key).
SELECT x.attribute, x.key AS x_key, other.key AS other_key, x.value, other.value AS other_value
FROM $ends AS ends
JOIN $known_values AS x ON x.id = ends.x_id
JOIN $known_values AS other ON other.id = ends.y_id AND other.attribute = x.attribute
