-- The members of each hub that has two or more, each with its `top_hub`: the largest of its hubs.
-- Inputs: ends(x_id, y_id), distinct.
-- Grain: one row per (id, hub_id).
WITH linked AS MATERIALIZED (
    SELECT x_id AS id, y_id AS hub_id FROM $ends AS ends
),
shared AS MATERIALIZED (
    SELECT id, hub_id, n
    FROM linked
    JOIN (SELECT hub_id, count(*) AS n FROM linked GROUP BY hub_id HAVING count(*) > 1) AS hubs USING (hub_id)
)
SELECT id, hub_id, top_hub
FROM shared
JOIN (SELECT id, max(least(n, 1000000) * 1099511627776 + hub_id) % 1099511627776 AS top_hub FROM shared GROUP BY id)
    AS tops USING (id)
