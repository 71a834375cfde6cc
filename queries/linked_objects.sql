-- Concentrated linkage of each linked object: L(x) = sum over linked y of ((D_yX - 1) / D_yX) / D_xY^2.
--   hub_degree (D_yX) = number of distinct objects of X that reach y
--   degree     (D_xY) = number of distinct y that x reaches
-- Inputs: ends(x_id, y_id), distinct and within X.
-- Grain: one row per linked x. `hubs` is x's share of its hubs, and sums to |Y|.
WITH linked_pairs AS MATERIALIZED (
    SELECT x_id, y_id FROM $ends AS ends
),
hubs AS (
    SELECT y_id, count(*) AS hub_degree FROM linked_pairs GROUP BY y_id
)
SELECT x_id, 1 AS objects, sum(1 / hub_degree) AS hubs,
       (count(*) - sum(1 / hub_degree)) / (count(*) * count(*)) AS linkage
FROM linked_pairs
JOIN hubs USING (y_id)
GROUP BY x_id
