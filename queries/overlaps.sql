-- Signed blocks that take s - 1 from every two groups of pair_blocks.sql that share s >= 2 large hubs.
--
-- Each group of k hubs goes the way that costs it least, and two groups go the later of their ways:
--   0  by subsets: inclusion and exclusion over the 2^k subsets of its hubs, which lists no other group
--   1  by pairs of hubs: it meets each other group on the s (s - 1) / 2 pairs that they share
--   2  by hubs: it meets each other group on the s hubs, which is cheaper where s is mostly large
--
-- Inputs: hub_groups(group_id, hubs), which it reads; subset_cost, in meetings; most, the limit on meetings.
-- Grain: one row per block (a, b, weight), and one per member of a subset (a is the subset's set, b the group,
--        and weight NULL). Subsets are numbered below zero.
WITH group_hubs AS MATERIALIZED (
    SELECT group_id, unnest(hubs) AS hub_id FROM hub_groups
),
reach AS MATERIALIZED (
    SELECT group_id, count(*) AS k, sum(n) AS by_hubs,
           (count(*) > 20 OR count(*) > 12 AND $subset_cost * pow(2, count(*)) > sum(n))
               AND (sum(n) > 2 * (SELECT count(*) FROM hub_groups) OR count(*) * count(*) > sum(n)) AS dense
    FROM group_hubs
    JOIN (SELECT hub_id, count(*) AS n FROM group_hubs GROUP BY hub_id) AS sizes USING (hub_id)
    GROUP BY group_id
),
hub_pairs AS MATERIALIZED (
    SELECT group_id, a.hub_id AS first_hub, b.hub_id AS second_hub
    FROM (SELECT group_id, hub_id FROM group_hubs JOIN reach USING (group_id) WHERE NOT dense) AS a
    JOIN group_hubs AS b USING (group_id)
    WHERE a.hub_id < b.hub_id
),
costs AS (
    SELECT group_id, coalesce(by_pairs, by_hubs) AS cost, dense,
           CASE WHEN k <= 20 AND NOT dense THEN $subset_cost * pow(2, k) END AS by_subsets
    FROM reach
    LEFT JOIN (
        SELECT group_id, sum(n) AS by_pairs
        FROM hub_pairs
        JOIN (SELECT first_hub, second_hub, count(*) AS n FROM hub_pairs GROUP BY first_hub, second_hub) AS sizes
            USING (first_hub, second_hub)
        GROUP BY group_id
    ) AS meetings USING (group_id)
),
choices AS MATERIALIZED (
    SELECT group_id, CASE WHEN dense THEN 2 WHEN by_subsets < cost THEN 0 ELSE 1 END AS way,
           least(cost, by_subsets) AS cost
    FROM costs
),
ways AS MATERIALIZED (
    SELECT group_id, way
    FROM choices
    CROSS JOIN (SELECT sum(cost) AS total FROM choices) AS whole
    WHERE CASE WHEN total > $most THEN error(
        'The large hubs of this path overlap in so many ways that counting its pairs takes '
        || CAST(CAST(total / 1000000 AS BIGINT) AS VARCHAR) || ' million steps, and the limit is '
        || CAST(CAST($most / 1000000 AS BIGINT) AS VARCHAR) || ' million. Study a sample of the objects, '
        || 'with `where` in db.autocorrelation or --where, or leave this link out.'
    ) ELSE TRUE END
),
places AS NOT MATERIALIZED (
    SELECT group_id, way, 1 AS place, first_hub, second_hub FROM hub_pairs JOIN ways USING (group_id)
    UNION ALL
    SELECT group_id, way, 2, hub_id, hub_id FROM group_hubs JOIN ways USING (group_id)
),
seekers AS MATERIALIZED (
    SELECT group_id, way, first_hub, second_hub FROM places WHERE way = place
),
met AS (
    SELECT a.group_id AS one, b.group_id AS other,
           CASE WHEN a.way = 1 THEN CAST(round((1 + sqrt(1 + 8 * count(*))) / 2) AS BIGINT) ELSE count(*) END AS shared
    FROM seekers AS a
    JOIN places AS b USING (first_hub, second_hub)
    WHERE b.way < a.way OR b.way = a.way AND b.group_id <= a.group_id
    GROUP BY a.group_id, a.way, b.group_id
),
held AS MATERIALIZED (
    SELECT group_id, mask, list_filter(hubs, lambda hub, i: (mask >> (i - 1)) & 1 = 1) AS subset
    FROM (
        SELECT group_id, hubs, unnest(range(3, 1 << len(hubs))) AS mask
        FROM hub_groups
        JOIN ways USING (group_id)
        WHERE way = 0
    ) AS masks
    WHERE bit_count(mask) > 1
),
subsets AS MATERIALIZED (
    SELECT subset, CASE WHEN len(subset) % 2 = 0 THEN -1 ELSE 1 END AS weight, count(*) AS holders,
           min(group_id) AS holder, -min(group_id * 1048576 + mask) AS set_id
    FROM held
    GROUP BY subset
)
SELECT 3 * CASE WHEN flip THEN other ELSE one END + 2 AS a, 3 * CASE WHEN flip THEN one ELSE other END + 2 AS b,
       1 - shared AS weight
FROM met
CROSS JOIN (VALUES (FALSE), (TRUE)) AS orders (flip)
WHERE shared > 1 AND (one <> other OR NOT flip)
UNION ALL
SELECT 3 * holder + 2, 3 * holder + 2, CAST(sum(weight) AS BIGINT) FROM subsets WHERE holders = 1 GROUP BY holder
UNION ALL
SELECT set_id, set_id, weight FROM subsets WHERE holders > 1
UNION ALL
SELECT set_id, group_id, NULL FROM held JOIN subsets USING (subset) WHERE holders > 1
