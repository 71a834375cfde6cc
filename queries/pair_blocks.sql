-- The distinct ordered pairs (x, y), x <> y, that share a hub, without listing the pairs of a large hub.
--
-- The pairs are written as a signed sum of blocks, a block being every pair between two sets of objects:
--   +1       a large hub's left members by its right members
--   -(s - 1) two groups that share s >= 2 large hubs (a group is the objects with one set of large hubs)
--   -1       an object by itself, where a large hub paired it with itself
--   +1       one object by another, where they share a small hub and no large one
-- Sets are numbered 3 * id for one object, 3 * id + 1 for a hub, and 3 * id + 2 for the group whose least
-- member has that id.
--
-- Inputs: left_ends and right_ends (id, hub_id), which may repeat;
--         small_hub, the most members that a small hub has on its lesser side;
--         symmetric, whether both sides are the same. Each small pair is then listed one way only, with
--         weight 2, and mirrored_cells.sql restores the other way;
--         result, a query on blocks(left_set, right_set, weight) and set_members(side, id, set_id), which
--         has the members of every set but the single objects.
-- Grain: that of result.
WITH large_hubs AS MATERIALIZED (
    SELECT hub_id FROM $left_ends AS ends GROUP BY hub_id HAVING count(*) > $small_hub
    INTERSECT
    SELECT hub_id FROM $right_ends AS ends GROUP BY hub_id HAVING count(*) > $small_hub
),
large_members AS MATERIALIZED (
    SELECT DISTINCT 'left' AS side, id, hub_id FROM $left_ends AS ends JOIN large_hubs USING (hub_id)
    UNION ALL
    SELECT DISTINCT 'right' AS side, id, hub_id FROM $right_ends AS ends JOIN large_hubs USING (hub_id)
),
grouped_objects AS MATERIALIZED (
    SELECT side, id, hubs, min(id) OVER (PARTITION BY side, hubs) AS group_id
    FROM (SELECT side, id, list_sort(list(hub_id)) AS hubs FROM large_members GROUP BY side, id) AS signatures
),
group_hubs AS MATERIALIZED (
    SELECT side, group_id, unnest(hubs) AS hub_id FROM grouped_objects WHERE id = group_id AND len(hubs) > 1
),
group_hub_pairs AS MATERIALIZED (
    SELECT side, group_id, a.hub_id AS first_hub, b.hub_id AS second_hub
    FROM group_hubs AS a
    JOIN group_hubs AS b USING (side, group_id)
    WHERE a.hub_id < b.hub_id
),
overlapping_groups AS (
    -- Groups that share s hubs meet on s (s - 1) / 2 pairs of hubs.
    SELECT a.group_id AS left_group, b.group_id AS right_group,
           CAST(round((1 + sqrt(1 + 8 * count(*))) / 2) AS BIGINT) AS shared
    FROM group_hub_pairs AS a
    JOIN group_hub_pairs AS b USING (first_hub, second_hub)
    WHERE a.side = 'left' AND b.side = 'right'
    GROUP BY a.group_id, b.group_id
),
left_objects AS NOT MATERIALIZED (
    SELECT id, hubs, group_id FROM grouped_objects WHERE side = 'left'
),
right_objects AS NOT MATERIALIZED (
    SELECT id, hubs, group_id FROM grouped_objects WHERE side = 'right'
),
small_pairs AS (
    SELECT DISTINCT a.id AS left_id, b.id AS right_id
    FROM (SELECT id, hub_id FROM $left_ends AS ends ANTI JOIN large_hubs USING (hub_id)) AS a
    JOIN $right_ends AS b USING (hub_id)
    WHERE CASE WHEN $symmetric THEN a.id < b.id ELSE a.id <> b.id END
),
blocks AS (
    SELECT 3 * hub_id + 1 AS left_set, 3 * hub_id + 1 AS right_set, 1 AS weight FROM large_hubs
    UNION ALL
    SELECT 3 * left_group + 2, 3 * right_group + 2, 1 - shared FROM overlapping_groups
    UNION ALL
    SELECT 3 * id, 3 * id, -1
    FROM left_objects AS a
    JOIN right_objects AS b USING (id)
    WHERE list_has_any(a.hubs, b.hubs)
    UNION ALL
    SELECT 3 * left_id, 3 * right_id, CASE WHEN $symmetric THEN 2 ELSE 1 END
    FROM small_pairs
    LEFT JOIN left_objects AS a ON a.id = left_id
    LEFT JOIN right_objects AS b ON b.id = right_id
    WHERE NOT coalesce(list_has_any(a.hubs, b.hubs), FALSE)
),
set_members AS MATERIALIZED (
    SELECT side, id, 3 * hub_id + 1 AS set_id FROM large_members
    UNION ALL
    SELECT side, id, 3 * group_id + 2 FROM grouped_objects WHERE len(hubs) > 1
)
SELECT * FROM $result AS result
