-- The distinct ordered pairs (x, y), x <> y, that share a hub, without listing the pairs of a large hub.
--
-- The pairs are written as a signed sum of blocks, a block being every pair between two sets of objects:
--   +1       a large hub's left members by its right members
--   -(s - 1) two groups that share s >= 2 large hubs, as the blocks of overlaps.sql (a group is the objects
--            with one set of large hubs)
--   -1       an object by itself, where a large hub paired it with itself
--   +1       one object by another, where they share a small hub and no large one
-- Sets are numbered 3 * id for one object, 3 * id + 1 for a hub, and 3 * id + 2 for a group.
--
-- Inputs: left_ends and right_ends (id, hub_id), which may repeat;
--         small_hub, the most members that a small hub has on its lesser side;
--         symmetric, whether both sides are the same. Each small pair is then listed one way only, with
--         weight 2, and mirrored_cells.sql restores the other way;
--         overlaps, the rows of overlaps.sql;
--         result, a query on blocks(left_set, right_set, weight) and set_members(side, id, set_id), which
--         has the members of every set but the single objects. The side is 1 or 2, or 0 for both.
-- Grain: that of result.
WITH large_hubs AS MATERIALIZED (
    SELECT hub_id FROM $left_ends AS ends GROUP BY hub_id HAVING count(*) > $small_hub
    INTERSECT
    SELECT hub_id FROM $right_ends AS ends GROUP BY hub_id HAVING count(*) > $small_hub
),
large_members AS MATERIALIZED (
    SELECT DISTINCT CASE WHEN $symmetric THEN 0 ELSE 1 END AS side, id, hub_id
    FROM $left_ends AS ends JOIN large_hubs USING (hub_id)
    UNION ALL
    SELECT DISTINCT 2, id, hub_id FROM $right_ends AS ends JOIN large_hubs USING (hub_id) WHERE NOT $symmetric
),
signatures AS MATERIALIZED (
    SELECT side, id, list_sort(list(hub_id)) AS hubs FROM large_members GROUP BY side, id
),
hub_groups AS MATERIALIZED (
    SELECT min(3 * id + side) AS group_id, hubs FROM signatures WHERE len(hubs) > 1 GROUP BY hubs
),
group_members AS MATERIALIZED (
    SELECT side, id, group_id FROM signatures JOIN hub_groups USING (hubs)
),
corrections AS MATERIALIZED (
    SELECT a, b, weight FROM $overlaps AS shared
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
    SELECT a, b, weight FROM corrections WHERE weight <> 0
    UNION ALL
    SELECT 3 * id, 3 * id, -1 FROM signatures WHERE side = 0
    UNION ALL
    SELECT 3 * id, 3 * id, -1
    FROM signatures AS a
    JOIN signatures AS b USING (id)
    WHERE a.side = 1 AND b.side = 2 AND list_has_any(a.hubs, b.hubs)
    UNION ALL
    SELECT 3 * left_id, 3 * right_id, CASE WHEN $symmetric THEN 2 ELSE 1 END
    FROM small_pairs
    LEFT JOIN (SELECT id, hubs FROM signatures WHERE side <> 2) AS a ON a.id = left_id
    LEFT JOIN (SELECT id, hubs FROM signatures WHERE side <> 1) AS b ON b.id = right_id
    WHERE NOT coalesce(list_has_any(a.hubs, b.hubs), FALSE)
),
set_members AS MATERIALIZED (
    SELECT side, id, 3 * hub_id + 1 AS set_id FROM large_members
    UNION ALL
    SELECT side, id, 3 * group_id + 2 FROM group_members
    UNION ALL
    SELECT side, id, a FROM corrections JOIN group_members ON group_id = b WHERE weight IS NULL
)
SELECT * FROM $result AS result
