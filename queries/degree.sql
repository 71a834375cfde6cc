-- The number of distinct neighbours of each object: D_xY from the near end of a path, D_yX from the far end.
-- Inputs: ends(x_id, y_id), distinct; xs(id, key), the objects at the x_id end.
-- Grain: one row per object. An unlinked one has degree 0.
SELECT xs.key, coalesce(linked.degree, 0) AS degree
FROM $xs AS xs
LEFT JOIN (SELECT x_id, count(*) AS degree FROM $ends AS ends GROUP BY x_id) AS linked ON linked.x_id = xs.id
