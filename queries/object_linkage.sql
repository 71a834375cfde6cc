-- Concentrated linkage of each object: L(x) = sum over linked y of ((D_yX - 1) / D_yX) / D_xY^2.
--   hub_degree (D_yX) = number of distinct objects of X that reach y
--   degree     (D_xY) = number of distinct y that x reaches
-- Inputs: ends(x_id, y_id), distinct and within X; xs(id, key).
-- Grain: one row per x. An unlinked x has linkage 0. `hubs` is x's share of its hubs, and sums to |Y|.
WITH linked_pairs AS MATERIALIZED (
    SELECT x_id, y_id FROM $ends AS ends
),
hubs AS (
    SELECT y_id, count(*) AS hub_degree FROM linked_pairs GROUP BY y_id
),
linked_objects AS (
    SELECT x_id, count(*) AS degree, sum((hub_degree - 1) / hub_degree) AS shared, sum(1 / hub_degree) AS hubs
    FROM linked_pairs
    JOIN hubs USING (y_id)
    GROUP BY x_id
)
SELECT xs.key,
       coalesce(degree, 0) AS degree,
       coalesce(hubs, 0) AS hubs,
       coalesce(shared / (degree * degree), 0) AS linkage
FROM $xs AS xs
LEFT JOIN linked_objects ON linked_objects.x_id = xs.id
