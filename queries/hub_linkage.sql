-- The sums of linked_objects.sql over each hub's members, where no object has two hubs.
-- Inputs: ends(x_id, y_id), distinct and within X.
-- Grain: one row per y.
SELECT count(*) AS objects, 1 AS hubs, count(*) - 1 AS linkage FROM $ends AS ends GROUP BY y_id
