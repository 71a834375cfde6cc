-- Concentrated linkage of each object.
-- Inputs: linked_objects, the rows of linked_objects.sql; xs(id, key).
-- Grain: one row per x. An unlinked x has linkage 0.
SELECT xs.key, coalesce(linkage, 0) AS linkage
FROM $xs AS xs
LEFT JOIN $linked_objects AS linked_objects ON linked_objects.x_id = xs.id
