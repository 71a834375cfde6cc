-- The blocks and set members of pair_blocks.sql, in one list.
-- Grain: one row per block (part 0: left_set, right_set, weight), and one per member of a set (part 1 on the
--        left side and 2 on the right: set_id, id, 1).
SELECT 0 AS part, left_set AS a, right_set AS b, weight FROM blocks
UNION ALL
SELECT part, set_id, id, 1 FROM set_members JOIN (VALUES (1), (2)) AS parts (part) ON side IN (0, part)
