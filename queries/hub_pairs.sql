-- As pairs.sql, for the objects that share a hub.
-- The pairs through x's largest hub cannot repeat, so they stream and a LIMIT stops them. The others are made
-- distinct last of all, so that a filter on either object comes first.
-- Inputs: members, the rows of hub_members.sql; known_values(id, key, attribute, value).
-- Grain: one row per (attribute, x_key, other_key).
WITH members AS MATERIALIZED (
    SELECT id, hub_id, top_hub FROM $members AS members
),
known AS NOT MATERIALIZED (
    -- Nothing repeats here. DISTINCT keeps the planner from pairing the members before it reads their values.
    SELECT DISTINCT id, hub_id, top_hub, key, attribute, value
    FROM members
    JOIN $known_values AS known_values USING (id)
)
SELECT attribute, x.key AS x_key, other.key AS other_key, x.value, other.value AS other_value
FROM (SELECT * FROM known WHERE hub_id = top_hub) AS x
JOIN known AS other USING (hub_id, attribute)
WHERE x.id <> other.id
UNION ALL
SELECT DISTINCT attribute, x.key, other.key, x.value, other.value
FROM (SELECT * FROM known WHERE hub_id <> top_hub) AS x
JOIN known AS other USING (hub_id, attribute)
ANTI JOIN members ON members.id = other.id AND members.hub_id = x.top_hub
WHERE x.id <> other.id
